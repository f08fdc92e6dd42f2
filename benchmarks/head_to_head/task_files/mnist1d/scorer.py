def score(row, digits):
    if not isinstance(digits, list) or len(digits) != len(row["digits"]):
        return {"accuracy": 0.0, "detail": "the model failed, was late, or did not give one digit a query"}
    right = sum(given == true for given, true in zip(digits, row["digits"], strict=True))
    return {"accuracy": right / len(digits), "detail": f"{right} of {len(digits)} right"}
