-- The title and the description as stored messages, where Kitewell wrote them. The older columns keep the English
-- text, which is searched and exported.
ALTER TABLE tasks ADD COLUMN title_message TEXT;
ALTER TABLE tasks ADD COLUMN description_message TEXT;
