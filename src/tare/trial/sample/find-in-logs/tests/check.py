from pathlib import Path

FAILED = [1006, 1012, 1019, 1020, 1031, 1035, 1037, 1043, 1049, 1055]
assert list(map(int, Path("failed.txt").read_text().split())) == FAILED
