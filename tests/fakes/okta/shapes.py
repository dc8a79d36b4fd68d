"""The JSON that Okta sends for an event, a user, a group and an access request."""

from datetime import UTC

from .org import ADD, REMOVE

# Links that nobody pages by name a fixed site, so that bodies do not vary with the port.
SITE = "https://okta.example"
MESSAGES = {
    ADD: ("Add user to group membership", "core.user_group_member.user_add"),
    REMOVE: ("Remove user from group membership", "core.user_group_member.user_remove"),
    "user.lifecycle.deactivate": ("Deactivate Okta User", "core.user.config.user_deactivated"),
}
PLACE = {
    "city": "Secretville",
    "state": "Oregon",
    "country": "United States",
    "postalCode": "97818",
    "geolocation": {"lat": 45.8234, "lon": -119.7257},
}
ADDRESS = "203.0.113.77"


def event_json(event, reverse_targets):
    message, legacy = MESSAGES.get(event.type, (event.type, None))
    actor, request_id = event.actor, event.id.replace("-", "")
    targets = [_party(target) for target in event.targets]
    uri = "/api/v1/" + "/".join(f"{_folder(t)}/{t.id}" for t in reversed(event.targets))
    return {
        "actor": _party(actor),
        "client": {
            "userAgent": {"rawUserAgent": "secret-agent/1", "os": "Unknown", "browser": "UNKNOWN"},
            "zone": "null",
            "device": "Unknown",
            "id": None,
            "ipAddress": ADDRESS,
            "geographicalContext": PLACE,
        },
        "device": None,
        "authenticationContext": {
            **dict.fromkeys(("authenticationProvider", "credentialProvider", "credentialType")),
            **dict.fromkeys(("issuer", "interface")),
            "authenticationStep": 0,
            "externalSessionId": f"trs{request_id[:22]}",
        },
        "displayMessage": message,
        "eventType": event.type,
        "outcome": {"result": event.result, "reason": None},
        "published": _time(event.at),
        "securityContext": dict.fromkeys(("asNumber", "asOrg", "isp", "domain", "isProxy")),
        "severity": "INFO",
        "debugContext": {"debugData": {"requestId": request_id, "requestUri": uri, "url": uri}},
        "legacyEventType": legacy,
        "transaction": {
            "type": "JOB" if actor.type == "SystemPrincipal" else "WEB",
            "id": request_id,
            "detail": {"requestApiTokenId": actor.token_id} if actor.token_id else {},
        },
        "uuid": event.id,
        "version": "0",
        "request": {"ipChain": [{"ip": ADDRESS, "geographicalContext": PLACE, "version": "V4"}]},
        "target": (targets[::-1] if reverse_targets else targets) or None,
    }


def user_json(user, now):
    changed, status = user.status(now)
    first, _, last = user.name.partition(" ")
    profile = {
        "firstName": first,
        "lastName": last,
        "mobilePhone": "+1 202 555 0143",
        "secondEmail": "secret@home.example",
        "streetAddress": "1 Secret Street",
        "login": user.login,
        "email": user.profile("email", now),
    }
    if number := user.profile("employee_number", now):
        profile["employeeNumber"] = number
    return {
        "id": user.id,
        "status": status,
        "created": _time(user.created),
        "activated": None if status == "STAGED" else _time(user.created),
        "statusChanged": None if status == "STAGED" else _time(changed),
        "lastLogin": None,
        "lastUpdated": _time(user.last_updated(now)),
        "passwordChanged": _time(user.created),
        "type": {"id": "oty0000001DefaultTyp"},
        "profile": profile,
        "credentials": {
            "password": {},
            "emails": [{"value": profile["email"], "status": "VERIFIED", "type": "PRIMARY"}],
            "provider": {"type": "OKTA", "name": "OKTA"},
        },
        "_links": {"self": {"href": f"{SITE}/api/v1/users/{user.id}"}},
    }


def group_json(group, membership_changed):
    href = f"{SITE}/api/v1/groups/{group.id}"
    return {
        "id": group.id,
        "created": _time(group.created),
        "lastUpdated": _time(group.created),
        "lastMembershipUpdated": _time(membership_changed),
        "objectClass": ["okta:user_group"],
        "type": group.kind,
        "profile": {"name": group.name, "description": "Secret words about the group"},
        "_links": {name: {"href": f"{href}/{name}"} for name in ("users", "apps")},
    }


def sparse_request_json(request, now):
    """What the list gives: no accessDuration and no revocationScheduled."""
    by = request.by.principal_id or request.by.id
    status, grant_status = request.status_at(now), request.grant_status_at(now)
    ended = request.ended and request.ended <= now
    settled = status not in ("SUBMITTED", "PENDING") and grant_status != "PENDING"
    revoked = ended and request.revocation_status == "REVOKED"
    body = {
        "id": request.id,
        "created": _time(request.created, "seconds"),
        "createdBy": by,
        "lastUpdated": _time(request.last_updated(now), "seconds"),
        "lastUpdatedBy": by,
        "status": status,
        "resolved": settled and _time(request.decided, "seconds"),
        "grantStatus": grant_status,
        "granted": grant_status == "GRANTED" and _time(request.granted, "seconds"),
        "revocationStatus": ended and request.revocation_status,
        "revoked": revoked and _time(request.ended, "seconds"),
        "requestedBy": {"type": "OKTA_USER" if by[:3] == "00u" else "UNKNOWN", "externalId": by},
        "requestedFor": {"type": "OKTA_USER", "externalId": request.user.id},
        "requested": {
            "entryId": f"cen{request.group.id[3:]}",
            # The resource is the app that the group opens; the group is the scope.
            "resourceId": f"0oa{request.group.id[3:]}",
            "resourceType": "APPLICATION",
            "accessScopeId": request.group.id,
            "accessScopeType": "GROUP",
        },
        "_links": {"self": {"href": f"{SITE}/governance/api/v2/requests/{request.id}"}},
    }
    return {key: value for key, value in body.items() if value}


def request_json(request, now, approver, duration_field):
    body = sparse_request_json(request, now)
    values = [{"id": "justification", "label": "Why?", "type": "TEXT", "value": "Secret words"}]
    if request.asked:
        values.append({"id": duration_field, "type": "DURATION", "value": request.asked})
    approval = {"type": "OKTA", "providerName": "Okta Access Requests"}
    if request.ticket:
        approval = {"type": "EXTERNAL", "providerName": "Jira", "externalRequestId": request.ticket}
    if verb := {"APPROVED": "APPROVE", "DENIED": "DENY"}.get(body["status"]):
        decided = _time(request.decided, "seconds")
        decision = {"deciderId": approver.id, "deciderName": approver.name, "decision": verb}
        decisions = [decision | {"decided": decided}]
        approval |= {"status": body["status"], "decided": decided, "decisions": decisions}
    if request.duration:
        body["accessDuration"] = request.duration
        if "granted" in body:
            body["revocationScheduled"] = _time(request.scheduled, "seconds")
    approval["permalinkId"] = request.serial
    return body | {"requesterFieldValues": values, "requestApproval": approval}


def _party(party):
    return {
        "id": party.id,
        "type": party.type,
        "alternateId": party.login,
        "displayName": party.name,
        "detailEntry": None,
    }


def _folder(target):
    return "users" if target.type == "User" else "groups"


def _time(at, precision="milliseconds"):
    return at.astimezone(UTC).isoformat(timespec=precision).replace("+00:00", "Z")
