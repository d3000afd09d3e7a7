"""What the tests of the forecast and question pages share."""

import html
import re

MARKUP = '</textarea><script>alert(1)</script>"&'


def ask_round(ledger):
    """Ask questions 1 to 3, one of each kind. The first closes six hours after the `clock` fixture's start."""
    ledger.ask("Rain?", closes="2027-01-04 18:00")
    ledger.ask("Derby", outcomes="home,draw,away", closes="2027-01-09 15:00")
    ledger.ask("Books", outcomes="number", unit="books", closes="2027-01-10 15:00")


def said(league, question):
    """The forecasts that stand on a question, oldest first."""
    forecasts = league.local.show(question).forecasts
    return [forecast.probabilities or forecast.quantiles for forecast in forecasts if forecast.status != "retracted"]


def words(page):
    """The text of a response or of markup, with single spaces."""
    markup = re.sub(r"</?(?:time|strong)[^>]*>|<span class=\"typed\">", "", getattr(page, "text", page))
    return " ".join(html.unescape(re.sub(r"(?s)<svg.*?</svg>|<[^>]+>", " ", markup)).split())
