ALTER TABLE matches ADD COLUMN reason_message TEXT;  -- `reason` as a stored message, which can be translated
