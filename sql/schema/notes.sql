-- What a report has to say of an image. A file may lack this table, which means that there is nothing to say.
CREATE TABLE IF NOT EXISTS stored.main.notes (image INTEGER, note VARCHAR);
