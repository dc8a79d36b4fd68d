-- A new row of `history`, `ledger` or `actions` leaves out what is stored elsewhere. The view
-- `full_history`, `full_ledger` or `full_actions` gives every row whole, as format 1 stored it.

-- Texts that many rows have in common, such as wordings of rule results and lists of rules.
CREATE TABLE shared_texts (id INTEGER PRIMARY KEY, text TEXT NOT NULL) STRICT;

-- Where one of these columns is not null, it stands in for the column that it is named after.
ALTER TABLE history ADD COLUMN policy_id INTEGER;
ALTER TABLE history ADD COLUMN pins_id INTEGER;
ALTER TABLE actions ADD COLUMN pins_id INTEGER;
ALTER TABLE actions ADD COLUMN terms_id INTEGER;
-- With a wording, `rules` is a JSON list of values. The character numbered N stands for the Nth.
ALTER TABLE history ADD COLUMN wording_id INTEGER;
-- A row that differs from an earlier one only in its wording leaves its headline and its values
-- to that one.
ALTER TABLE history ADD COLUMN earlier_id INTEGER;
-- With a row of the ledger, `claim` has only the fields that its report does not give.
ALTER TABLE actions ADD COLUMN ledger_id INTEGER;

-- Each row whole, except that its rule results are still a wording and values.
-- A row with no time has that of its run.
CREATE VIEW worded_history AS
SELECT
    h.id, h.action, h.run_id, h.verdict, h.was, h.reason, h.wording_id,
    coalesce(nullif(h.at, ''), (
        SELECT strftime('%Y-%m-%dT%H:%M:%SZ', started_at / 1000000, 'unixepoch')
        FROM runs WHERE id = h.run_id
    )) AS at,
    coalesce((SELECT text FROM shared_texts WHERE id = h.policy_id), h.policy) AS policy,
    coalesce((SELECT text FROM shared_texts WHERE id = h.pins_id), h.pins) AS pins,
    holder.id AS holder_id, holder.headline, holder.rules
FROM history h JOIN history holder ON holder.id = coalesce(h.earlier_id, h.id);

CREATE VIEW full_history AS
SELECT
    id, action, run_id, at, verdict, was, headline, policy, reason, pins,
    iif(wording_id IS NULL, rules, (
        WITH RECURSIVE filled (count, text) AS (
            SELECT 0, text FROM shared_texts WHERE id = wording_id
            UNION ALL
            SELECT count + 1, replace(text, char(count + 1), json_extract(rules, '$[' || count || ']'))
            FROM filled WHERE count < json_array_length(rules)
        )
        SELECT text FROM filled WHERE count = json_array_length(rules)
    )) AS rules
FROM worded_history;

-- A report that does not begin with its agent leaves out the four fields that have columns.
CREATE VIEW full_ledger AS
SELECT
    id, batch, received_at, origin, agent, action_id, at, status, action, target, extra, place, outage,
    iif(report GLOB '{"agent":*', report,
        '{"agent":' || json_quote(agent) || ',"action_id":' || json_quote(action_id)
        || strftime(',"at":"%Y-%m-%dT%H:%M:%S', at / 1000000, 'unixepoch')
        || iif(at % 1000000, printf('.%06d', at % 1000000), '')
        || 'Z","status":"' || status || iif(report = '{}', '"', '",') || substr(report, 2)
    ) AS report
FROM ledger;

CREATE VIEW full_actions AS
SELECT
    id, agent, action_id, origin, began, at, open, void, frozen, reason, basis, judgement, failed_run,
    coalesce((SELECT text FROM shared_texts WHERE id = pins_id), pins) AS pins,
    coalesce((SELECT text FROM shared_texts WHERE id = terms_id), terms) AS terms,
    json_extract(coalesce((SELECT report FROM ledger WHERE id = ledger_id), claim), '$.check') AS claimed_check,
    json_extract(coalesce((SELECT report FROM ledger WHERE id = ledger_id), claim), '$.params') AS claimed_params,
    iif(ledger_id IS NULL, claim, (
        SELECT '{"agent":' || json_quote(l.agent) || ',"action_id":' || json_quote(l.action_id)
            || ',"check":' || json_quote(json_extract(report, '$.check'))
            || strftime(',"at":"%Y-%m-%dT%H:%M:%S', l.at / 1000000, 'unixepoch')
            || iif(l.at % 1000000, printf('.%06d', l.at % 1000000), '')
            || 'Z","status":"' || status || '","params":' || json_extract(report, '$.params')
            || iif(claim = '{}', '', ',' || substr(claim, 2, length(claim) - 2))
            || coalesce(',"detail":' || nullif(json_quote(json_extract(report, '$.detail')), 'null'), '')
            || '}'
        FROM ledger l WHERE l.id = ledger_id
    )) AS claim
FROM actions;

DROP VIEW rule_results;
CREATE VIEW rule_results AS
SELECT
    actions.agent,
    actions.action_id,
    json_extract(rule.value, '$.rule') AS rule,
    json_extract(rule.value, '$.kind') AS kind,
    json_extract(rule.value, '$.result') AS result,
    json_extract(rule.value, '$.message') AS message,
    json_extract(rule.value, '$.expected') AS expected,
    json_extract(rule.value, '$.observed') AS observed,
    json_extract(rule.value, '$.evidence') AS evidence
FROM actions
JOIN full_history ON full_history.id = actions.judgement, json_each(full_history.rules) AS rule;
