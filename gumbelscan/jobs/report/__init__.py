"""`report`: the review page of a finished run."""
