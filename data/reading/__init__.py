"""From users' files to documents, tables and corpora."""
