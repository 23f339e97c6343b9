-- `replaced` or `joined` if its pages count in other documents now, and `by hand` if a person has chosen its pages.
ALTER TABLE documents ADD COLUMN arrangement TEXT;
