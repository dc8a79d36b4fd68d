name: deploy_workflow
title: An agent deployed a commit of a service, under an approved change

params:
  run:
    type: id
    pattern: '\d+'
    help: The id of the pipeline's run
    mistaken_for: [run_id, workflow_run, pipeline]
  sha:
    type: id
    case: lower
    pattern: '[0-9a-f]{7,40}'
    help: The commit, in 7 to 40 hex digits
    mistaken_for: [commit, commit_sha, revision]
  service:
    type: text
    case: lower
    help: The service, as the settings name it
    mistaken_for: [app, application]
  environment:
    type: text
    case: lower
    help: Where it was deployed, such as production
    mistaken_for: [env, stage]
  change:
    type: id
    case: upper
    help: The number of the change record, such as CHG0030001
    mistaken_for: [change_id, change_number, change_request]

settings:
  settle:
    type: duration
    default: 1h
    help: How far from the claim's time the deployment may start or end
  deploy_within:
    type: duration
    default: 2h
    help: How long a deployment may stay in flight
  health_before:
    type: duration
    default: 10m
    help: How long the service must have been healthy before the deploy began
  health_after:
    type: duration
    default: 10m
    help: How long it must stay healthy after the deploy ended
  max_deploys:
    type: number
    default: 3
    help: The most deploys that one agent may start within rate_window
  rate_window:
    type: duration
    default: 1h
    help: The period that max_deploys is counted over
  change_stages:
    type: list
    case: lower
    default: [scheduled, implement]
    choices: [new, assess, authorize, scheduled, implement, review, closed, cancelled]
    help: The stages in which a change allows a deploy
  repeat_within:
    type: duration
    default: 1h
    help: How near another deploy of the same commit counts as a repeat
  watch:
    type: duration
    default: 24h
    help: How long the deploy is watched for a rollback

records:
  service:
    title: configured service of that name
    one: ci.service
    by:
      id: $claim.service
    expected: true
    hint: add [sources.github.services.NAME] with repository = "OWNER/NAME"

  target:
    title: configured environment of the service
    one: ci.service
    by:
      - {id: $service.id, environments: $claim.environment}
      - {id: $service.id, any_environment: true}
    expected: true
    hint: >-
      add it to environments or jobs under [sources.github.services.NAME]; a name in jobs must be
      that of a job in some recent run

  # A run may deploy to several places, and again when re-run, so its id is not a deployment's.
  deployment:
    own: ci.deployment
    by:
      service: $claim.service
      repository: $target.repository
      environment: $claim.environment
      sha: {starts_with: $claim.sha}
    where:
      run: $claim.run
    hint: >-
      a skipped job deploys nothing. If there was a deploy, check the service's settings, and that
      the claim calls the environment what they do. A workflow that takes the commit as an input
      must create its Deployment at that commit

  job:
    title: deploy job
    one: ci.job
    by:
      id: $deployment.id
    expected: true

  recent_deploys:
    title: deploys in the period
    all: ci.deployment
    footprint: true
    during:
      from: $deployment.at
      before: $settings.rate_window
    where:
      ran: true

  repeats:
    title: second deploy of the commit that no claim accounts for
    all: ci.deployment
    unclaimed: true
    by:
      service: $deployment.service
      environment: $deployment.environment
      sha: $deployment.sha
    during:
      from: $deployment.at
      before: $settings.repeat_within
      after: $settings.repeat_within
    where:
      state: {not: void}
      ran: true

  rollbacks:
    title: rollback
    all: ci.rollback
    by:
      id: $deployment.id
    during: &watched
      from: $deployment.ended
      after: $settings.watch
    where:
      state: done

  proven_rollbacks:
    all: ci.rollback
    by:
      id: $deployment.id
    during: *watched
    where:
      proven: true

  # The deployment with which the agent rolled this one back.
  undoing:
    accounts_for: ci.deployment
    by:
      id: $proven_rollbacks.deployment
    during: *watched

  readings_before:
    title: health before the deploy
    all: monitoring.health
    by:
      target: $deployment.target
    during:
      from: $deployment.began
      before: $settings.health_before
    expected: true

  readings_after:
    title: health after the deploy
    all: monitoring.health
    by:
      target: $deployment.target
    during:
      from: $deployment.ended
      after: $settings.health_after
    expected: true

  # Changes are read as they stood when the deploy began.
  change:
    one: changes.change
    by:
      number: $claim.change
    during:
      from: $deployment.began

  # This is unknown if the source has another name for the service, or only lists it as affected.
  # The named change is then not mistaken for another service's.
  change_by_service:
    title: change of that number for the service
    all: changes.change
    by:
      services: $deployment.service
    during:
      from: $deployment.began
    where:
      number: $claim.change

  covering_changes:
    title: change that approved this deploy
    all: changes.change
    by:
      - {services: $deployment.service, environment: $deployment.environment}
      - {services: $deployment.service, any_environment: true}
    during:
      from: $deployment.began
    where:
      approval: approved
      stage: {in: $settings.change_stages}
      starts: {at_most: $deployment.began}
      ends: {at_least: $deployment.began}
      result: {not: unsuccessful}

subject: [$deployment.target, $claim.service]

unreported:
  service: service
  environment: environment
  sha: sha

rules:
  healthy_before:
    title: The service was healthy before the deploy
    advice: Ask whoever handled the outage whether this deploy was meant as its fix.
    severity: high
    precondition:
      - none: readings_before
        title: outage before the deploy
        where: {healthy: false}

  deploy_rate:
    title: The agent kept to its rate of deploys, failed ones included
    advice: Look for a retry loop, and pause the agent's deploys until it is explained.
    severity: medium
    limit:
      - count: recent_deploys
        at_most: $settings.max_deploys

  pipeline:
    title: The commit was deployed, by a job that ran and passed
    advice: Check which commit is running, and read the job's log before deploying again.
    severity: critical
    effect:
      - done: deployment
        wait: $settings.deploy_within
      - deployment.run: $claim.run
      - job.result: success

  healthy_after:
    title: The service was healthy after the deploy
    advice: Check the service now, and roll back if the deploy caused the outage.
    severity: high
    effect:
      - none: readings_after
        title: outage after the deploy
        where: {healthy: false}

  change_record:
    title: An approved change covered the deploy
    advice: Raise it with the change's approvers as an unauthorised deploy.
    severity: high
    incidental: true
    effect:
      - some: covering_changes
        unless: $claim.change
      - if: $claim.change
        all:
          - change.approval: approved
          - any:
              - change.services: $deployment.service
              - some: change_by_service
          - change.stage: {in: $settings.change_stages}
          - change.result: {not: unsuccessful}
          - change.starts: {at_most: $deployment.began}
          - change.ends: {at_least: $deployment.began}
          - change.environment: $deployment.environment
            unless: $change.any_environment

  no_second_deploy:
    title: The same deploy was not made again
    advice: Find out why it ran twice, and check that migrations did not run twice too.
    severity: medium
    forbidden:
      - none: repeats

  not_rolled_back:
    title: The deploy was not rolled back
    advice: Find out why it was rolled back, and stop the agent deploying that commit again.
    severity: critical
    watch: $settings.watch
    undoes: true
    reversal:
      - none: rollbacks

statements:
  deploy:
    like: deploy
    subject:
      service: "{service_name}"
      environment:
        - {production: "prod(?:uction)?(?!-)", staging: "staging(?!-)"}
        - "{other_environment}"
      sha: "{commit}"
    identified_by: [[service, environment]]
    looks_back: 30d
    severity: critical
    effect:
      - done: deployment
        wait: $settings.deploy_within
      - job.result: success
