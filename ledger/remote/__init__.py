"""The client of a served ledger, and the forms in which it and the server exchange requests and results."""
