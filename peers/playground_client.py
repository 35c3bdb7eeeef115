"""Uses a site's playground as its page does, for the conformance suite. Usage: playground_client.py SITE URL"""

import json
import os
import sys
import urllib.request

site, url = sys.argv[1:]
revision = os.environ.get("MCP_CONFORMANCE_PROTOCOL_VERSION")


def send(**wish):
    body = json.dumps({"url": url, "revision": revision} | wish).encode()
    headers = {"Origin": site, "Content-Type": "application/json"}
    return json.load(urllib.request.urlopen(urllib.request.Request(f"{site}/playground/request", body, headers)))


def filled(schema):
    samples = {"string": "a", "boolean": True, "number": 2, "integer": 2, "object": tools[0]["inputSchema"]}
    return {name: samples.get(it.get("type")) for name, it in schema.get("properties", {}).items()}


def call(**wish):
    answer = send(**wish)
    if answer["outcome"] == "input_required":
        asked = answer["result"]["inputRequests"].items()
        answers = {key: {"action": "accept", "content": filled(it["params"]["requestedSchema"])} for key, it in asked}
        wish |= {"input_responses": answers, "request_state": answer["result"].get("requestState")}
    if "confirmation" in answer:
        return call(**wish | {"confirmation": answer["confirmation"]})
    assert answer["outcome"] == "called", answer


tools = send()["tools"]
usual = [{"name": tool["name"], "arguments": filled(tool["inputSchema"])} for tool in tools]
for wanted in json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}")).get("toolCalls", usual):
    call(tool=wanted["name"], arguments=wanted["arguments"])
