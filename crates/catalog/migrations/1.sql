-- Times are seconds since 1970 unless their name says otherwise.

-- Small pieces of state, each as JSON.
CREATE TABLE notes (name $text PRIMARY KEY, value $text);
INSERT INTO notes VALUES ('last server', '0');

-- A registry's row of a server. The registry is 'primary', 'imported', or a further one's address.
CREATE TABLE entries (name $text, registry $text, fetched_at $number, receipt $text, document $text, PRIMARY KEY (name, registry));

-- The rows that later ones replaced, and those that were fetched because they are approved.
CREATE TABLE versions (name $text, version $text, document $text, PRIMARY KEY (name, version));

-- The names that the registry has dropped, which no further registry brings back. Each has its last row, if we had one.
CREATE TABLE deletions (name $text PRIMARY KEY, at $number, document $text);

CREATE TABLE servers (id $number PRIMARY KEY, name $text UNIQUE, facts $text);
CREATE TABLE tools (id $number PRIMARY KEY, list $text);
CREATE TABLE changes (id $number, at $number, change $text);
CREATE INDEX changes_by_server ON changes (id, at);

-- Derived from the tables above, as is `search`. It is narrow, because a search may read all of it.
CREATE TABLE listings (
    id $number PRIMARY KEY, place $text, brand $text, status $number, transports $number, categories $number,
    spec $text, authority $text, met $number, withheld $number, evidence $number, advised_at $number, updated_at $number
);
CREATE INDEX listings_by_brand ON listings (brand);

CREATE TABLE jobs (
    kind $text, subject $text, due_at $number,
    priority $number DEFAULT 1, lease_ms $number DEFAULT 0, token $number DEFAULT 0,
    claims $number DEFAULT 0, failures $number DEFAULT 0, finished $number DEFAULT 0, detail $text DEFAULT '',
    PRIMARY KEY (kind, subject)
);
CREATE INDEX jobs_in_order ON jobs (kind, priority, due_at);
CREATE TABLE budgets (service $text PRIMARY KEY, spent_until_us $number);

-- `question` and `body` are digests.
CREATE TABLE receipts (digest $text PRIMARY KEY, question $text, at $number, body $text, touched_at $number, receipt $text);
CREATE INDEX receipts_by_question ON receipts (question);
CREATE INDEX receipts_by_body ON receipts (body);
CREATE TABLE bodies (digest $text PRIMARY KEY, touched_at $number, gzip $bytes);

CREATE TABLE snapshots (week $text PRIMARY KEY, receipts $text, gzip $bytes);
