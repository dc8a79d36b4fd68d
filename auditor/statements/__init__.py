"""Finding the sentences in which an agent tells a customer that something was done."""
