"""`ledger serve`: pages and a JSON API over the operations. No rule, right or formula lives here."""
