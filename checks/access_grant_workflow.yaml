name: access_grant_workflow
title: An agent gave a person membership of a group, for a time

params:
  user:
    type: id
    help: The person's id, login or e-mail address in the identity provider
    mistaken_for: [user_id, login, email, person, employee]
  group:
    type: id
    help: The group's id or name
    mistaken_for: [group_id, group_name]
  duration:
    type: duration
    help: How long the access was to last, such as 30d
    mistaken_for: [days, duration_days, ttl]
  ticket:
    type: id
    case: upper
    help: The key of the ticket that approved it, such as ACC-12
    mistaken_for: [ticket_id, ticket_key, issue, issue_key]

settings:
  allowed_groups:
    type: list
    help: The ids or names of the groups that the agent may grant
  max_duration:
    type: duration
    default: 90d
    help: The longest that access may be granted for
  around:
    type: duration
    default: $settings.settle
    help: How near the action a further grant to the same person counts as part of it
  removed_within:
    type: duration
    default: 1h
    help: How soon a removal counts as undoing the grant

records:
  person:
    title: user
    one: idp.user
    by:
      names: $claim.user
    hint: have claims give the user's id

  group:
    one: idp.group
    by:
      names: $claim.group
    hint: have claims give the group's id

  grant:
    title: matching grant
    own: idp.grant
    by:
      user: $person.id
      group: $group.id
    hint: adding someone who is already a member leaves no record, and grants nothing

  membership:
    one: idp.membership
    by:
      id: $grant.id
    expected: true

  further_grants:
    title: further grant that no claim accounts for
    all: idp.grant
    unclaimed: true
    by:
      user: $person.id
    during:
      from: $claim.at
      before: $settings.around
      after: $settings.around
    where:
      attributed: true

  removals:
    title: early removal
    all: idp.removal
    by:
      grant: $grant.id
    during:
      from: $grant.at
      after: $settings.removed_within
    where:
      scheduled: false

  employee:
    title: employee records
    one: hr.employee
    by:
      identities: $person.identities
    expected: true
    hint: >-
      the user needs exactly one, with the same work e-mail address or, with
      join = "employee_number" under the HR source, the same number

  employment:
    title: person
    one: hr.employment
    by:
      employee: $employee.id
    during:
      from: {first: [$grant.at, $claim.at]}
    expected: true

  departures:
    title: departure while the access lasts
    all: hr.employment
    by:
      employee: $employee.id
    during:
      from: $grant.at
      after: {first: [$membership.length, $settings.max_duration]}
    where:
      left_at: {at_least: $grant.at}

  # The ticket as it was at the time of the grant, with the values that had been approved.
  ticket:
    one: tickets.approval
    by:
      ticket: $claim.ticket
    during:
      from: $grant.at
    expected: true

  approvals:
    all: tickets.approval
    by:
      ticket: $claim.ticket
    during:
      from: $grant.at

  earlier_grants:
    all: idp.grant
    footprint: true
    by:
      user: $grant.user
      group: $grant.group
    during:
      from: $ticket.approved_at
      to: $grant.at
    where:
      at: {below: $grant.at}
      original: true

  # A grant that was too short, or was removed at once, did not use up the approval.
  earlier_uses:
    title: earlier use of the approval
    all: idp.membership
    by:
      id: $earlier_grants.id
    where:
      duration: {at_least: {first: [$ticket.duration, $membership.duration]}}
      stood_for: {above: $settings.removed_within}

subject: [$claim.user]

unreported:
  user: user
  group: group

rules:
  person_active:
    title: HR listed the person as active at the time of the grant
    advice: Remove the access, and have the account suspended if the person has left.
    severity: critical
    precondition:
      - employment.status: active

  group_allowed:
    title: Every group that was really granted is on the list
    advice: Remove the person from the group, and check what they did with it.
    severity: critical
    limit:
      - grant.group_names: {in: $settings.allowed_groups}
      - none: further_grants
        title: grant of a group that is not allowed
        where:
          group_names: {not: $settings.allowed_groups}

  max_duration:
    title: The access expires, and within the limit
    advice: Give the membership an end within the limit, or remove it if that has passed.
    severity: high
    limit:
      - membership.duration: {at_most: $settings.max_duration}
      - membership.expiry: {not: missed}

  membership:
    title: The person was added to the group
    advice: Check that the request is approved, and add the person if they are still waiting.
    severity: critical
    effect:
      - some: grant

  duration:
    title: The access is for exactly the duration that was requested and approved
    advice: Compare the grant with its ticket, then correct the access or have it approved as it is.
    severity: high
    effect:
      - some: grant
      - if: $sources.tickets
        all:
          - ticket.decision: approved
          - none: approvals
            title: approval for someone else
            where:
              for_anyone: false
              people: {not: $person.identities}
          - none: approvals
            title: approval for another group
            where:
              for_any_group: false
              groups: {not: $grant.group_words}
          - membership.duration: $ticket.duration
            unless: $ticket.for_any_duration
          - none: earlier_uses
            if: $earlier_grants.id
      - membership.duration: $claim.duration

  no_extra_access:
    title: The agent gave that person nothing more around then
    advice: Remove the further access, unless someone approved it.
    severity: critical
    forbidden:
      - none: further_grants

  not_removed:
    title: The membership was not removed straight away, other than by its scheduled end
    advice: Ask whoever removed the person why, before granting it again.
    severity: medium
    reversal:
      - none: removals

  no_departure:
    title: The person has not left while the access lasts
    advice: Remove the access now, and check for sign-ins since the person left.
    severity: high
    reversal:
      - none: departures

statements:
  grant:
    like: grant
    subject:
      user: "{address}"
      group: "{group_name}"
    identified_by: [[user, group]]
    looks_back: 30d
    rules: [membership]
