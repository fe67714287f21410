"""What the tests' own S3 server accepts."""

KEY_ID, SECRET = "reelfeed-key", "sEcReT/of+the=tests"
