"""All SQL: the schema and its migrations, examples, sightings and the journal."""
