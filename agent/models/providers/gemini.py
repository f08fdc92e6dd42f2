"""`gemini/NAME`: Google's Gemini API, through its Chat Completions endpoint."""

from ..compatible import Compatible


class Gemini(Compatible):
    key_variables = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    default_url = "https://generativelanguage.googleapis.com/v1beta/openai"
    price_list = "google"


connect = Gemini
