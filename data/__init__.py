"""Reading users' documents and labelled corpora."""
