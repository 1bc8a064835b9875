"""What a run measured: its records, its summary and its folder."""
