"""What a ledger can do, as functions of a store, an actor and a request. Every interface calls these."""
