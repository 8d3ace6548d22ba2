"""What each chat service is sent, as its manual asks. Nothing is posted here."""

import json
import re

import pytest

from streammine.output.chat import chat_message
from tests.signals.test_outputs import signal

SLACK = "https://hooks.slack.com/services/T0/B0/x"
DISCORD = "https://discord.com/api/webhooks/1/x"
GOOGLE = "https://chat.googleapis.com/v1/spaces/A/messages?key=k&token=t"
TEAMS = "https://default1.2.environment.api.powerplatform.com:443/powerautomate/automations/direct/workflows/1?sig=x"
SERVICES = [SLACK, DISCORD, GOOGLE, TEAMS]
SENTENCE = "BANANAS: none sold since 1 June, 49 expected"


def body(url, **fields):
    return json.loads(chat_message([signal(**fields)], url))


def shown(url, **fields):
    message = body(url, **fields)
    if url == TEAMS:
        return message["attachments"][0]["content"]["body"][0]["inlines"][0]["text"]
    return message["content" if url == DISCORD else "text"]


@pytest.mark.parametrize(
    "url",
    [SLACK, f"{DISCORD}/slack?wait=true", "https://chat.example/hooks/x", "https://nodiscord.com/x",
     "https://discord.com.example/x", "https://relay.example/discord.com/x"],
)  # fmt: skip
def test_slack_mattermost_and_any_other_service_get_the_record_with_a_text(url):
    assert body(url) == body(SLACK)
    assert (body(url)["text"], body(url)["kind"]) == (SENTENCE, "stopped")


@pytest.mark.parametrize("url", [DISCORD, "https://canary.DiscordApp.com/api/v10/webhooks/1/x?thread_id=2"])
def test_discord_gets_content_that_may_mention_nobody(url):
    assert body(url) == {"content": SENTENCE, "allowed_mentions": {"parse": []}, "flags": 4}


def test_discord_gets_no_more_than_it_takes():
    text = shown(DISCORD, items=("\N{BANANA}" * 3_000,))
    assert len(text.encode("utf-16-le")) // 2 <= 2_000
    assert text.endswith("…: none sold since 1 June, 49 expected")


def test_google_chat_gets_no_field_that_it_does_not_know():
    assert body(GOOGLE) == {"text": SENTENCE}


@pytest.mark.parametrize("url", [TEAMS, "https://prod-1.westeurope.logic.azure.com:443/workflows/1/triggers/manual"])
def test_teams_gets_a_card_beside_the_record(url):
    message = body(url)
    (attachment,) = message.pop("attachments")
    assert message == body(SLACK) | {"type": "message"}
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    block = {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": SENTENCE}]}
    assert attachment["content"] == {"type": "AdaptiveCard", "version": "1.2", "body": [block]}


@pytest.mark.parametrize("url", SERVICES)
@pytest.mark.parametrize(
    "name",
    [
        "<!channel>", "<https://example.com|click>", "@here", "[click](https://example.com)", "www.example.com",
        "*bold*", "_slanted_", "~~struck~~", "`code`", ":tada:", "# heading", "> quote", "1. list", "two\nlines",
        "<users/all>", "<@&1>", "<at>Ann</at>", "||spoiler||", "-# small", "{{DATE(2024-01-31T00:00:00Z)}}",
    ],
)  # fmt: skip
def test_a_name_stays_text(url, name):
    text = shown(url, items=(name,), segment=name)
    assert not re.search(r"[<>*_~`\n]|@\w|\]\(|://|\w\.[a-z]|:\w|^[-#\d]|\|\||\{\{", text), text
    assert body(SLACK, items=(name,))["items"] == [name]


@pytest.mark.parametrize("url", SERVICES)
@pytest.mark.parametrize("name", ["Crème brûlée 0.5 l (2)", "SKU_41-B", "50% off, 3/4"])
def test_a_plain_name_is_left_alone(url, name):
    assert shown(url, items=(name,)).startswith(f"{name}: none sold")


def test_only_slack_and_its_like_get_entities():
    names = [shown(url, items=("M&M",)).partition(":")[0] for url in SERVICES]
    assert names == ["M&amp;M", "M&M", "M&M", "M&M"]
