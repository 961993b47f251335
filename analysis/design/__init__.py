"""Study design (Zhu 2011, PRoBE): size, sampling, run order and the precision of blind duplicates."""
