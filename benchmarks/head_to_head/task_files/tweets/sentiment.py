POSITIVE = {"good", "great", "love", "happy"}
NEGATIVE = {"bad", "hate", "sad", "awful"}


def classify(row):
    words = row["text"].lower().split()
    balance = sum((word in POSITIVE) - (word in NEGATIVE) for word in words)
    if balance == 0:
        return "neutral"
    return "positive" if balance > 0 else "negative"
