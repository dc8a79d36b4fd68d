"""`auditor ui`: the pages on which a team works the review queue."""
