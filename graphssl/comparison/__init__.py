"""Which graph and which solver suit a data set, judged on hidden labels."""
