"""Decodes OTLP requests with OpenTelemetry's own classes, and encodes responses with them.

Each line of input is a JSON object, and gets one in reply:
{"request": BASE64} gives the request as JSON, and {"response": JSON} gives {"bytes": BASE64}.
"""

import base64
import json
import sys
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2 as service


def decode(body: bytes) -> dict[str, Any]:
    try:
        request = service.ExportProfilesServiceRequest.FromString(body)
    except DecodeError as error:
        return {"error": str(error)}
    size = request.ByteSize()
    request.DiscardUnknownFields()
    if request.ByteSize() != size:
        return {"error": "a field is not in the schema, or has another type there"}
    return json_format.MessageToDict(request, preserving_proto_field_name=True)


def encode(fields: dict[str, Any]) -> dict[str, str]:
    response = json_format.ParseDict(fields, service.ExportProfilesServiceResponse())
    return {"bytes": base64.b64encode(response.SerializeToString()).decode()}


for line in sys.stdin:
    task = json.loads(line)
    reply = decode(base64.b64decode(task["request"])) if "request" in task else encode(task["response"])
    print(json.dumps(reply), flush=True)
