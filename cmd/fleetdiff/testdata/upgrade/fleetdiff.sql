PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE fleetdiff_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO fleetdiff_version VALUES(1,0,1,'2026-12-29 11:59:36');
INSERT INTO fleetdiff_version VALUES(2,1,1,'2026-12-29 11:59:36');
CREATE TABLE river_leader (
    elected_at timestamp NOT NULL,
    expires_at timestamp NOT NULL,
    leader_id text NOT NULL,
    name text PRIMARY KEY NOT NULL DEFAULT 'default' CHECK (name = 'default'),
    CONSTRAINT name_length CHECK (length(name) > 0 AND length(name) < 128),
    CONSTRAINT leader_id_length CHECK (length(leader_id) > 0 AND length(leader_id) < 128)
);
CREATE TABLE river_migration (
    line text NOT NULL,
    version integer NOT NULL,
    created_at timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP,
    CONSTRAINT line_length CHECK (length(line) > 0 AND length(line) < 128),
    CONSTRAINT version_gte_1 CHECK (version >= 1),
    PRIMARY KEY (line, version)
);
INSERT INTO river_migration VALUES('main',1,'2026-12-29 11:59:36');
INSERT INTO river_migration VALUES('main',2,'2026-12-29 11:59:36');
INSERT INTO river_migration VALUES('main',3,'2026-12-29 11:59:36');
INSERT INTO river_migration VALUES('main',4,'2026-12-29 11:59:36');
INSERT INTO river_migration VALUES('main',5,'2026-12-29 11:59:36');
INSERT INTO river_migration VALUES('main',6,'2026-12-29 11:59:36');
INSERT INTO river_migration VALUES('main',7,'2026-12-29 11:59:36');
INSERT INTO river_migration VALUES('main',8,'2026-12-29 11:59:36');
CREATE TABLE river_notification (
    id integer PRIMARY KEY AUTOINCREMENT,
    created_at timestamp NOT NULL DEFAULT (datetime('now', 'subsec')),
    payload text NOT NULL,
    topic text NOT NULL,
    CONSTRAINT topic_length CHECK (length(topic) > 0 AND length(topic) < 128)
);
INSERT INTO river_notification VALUES(1,'2026-12-29 11:59:36.731','{"queue": "look"}','river_insert');
INSERT INTO river_notification VALUES(2,'2026-12-29 11:59:36.742','{"queue": "look"}','river_insert');
INSERT INTO river_notification VALUES(3,'2026-12-29 11:59:36.794','{"queue": "run"}','river_insert');
INSERT INTO river_notification VALUES(4,'2026-12-29 11:59:36.800','{"queue": "look"}','river_insert');
INSERT INTO river_notification VALUES(5,'2026-12-29 11:59:36.931','{"queue": "look"}','river_insert');
INSERT INTO river_notification VALUES(6,'2026-12-29 11:59:36.945','{"queue": "look"}','river_insert');
INSERT INTO river_notification VALUES(7,'2026-12-29 11:59:36.997','{"queue": "look"}','river_insert');
INSERT INTO river_notification VALUES(8,'2026-12-29 11:59:37.008','{"queue": "look"}','river_insert');
INSERT INTO river_notification VALUES(9,'2026-12-29 11:59:37.051','{"queue": "run"}','river_insert');
INSERT INTO river_notification VALUES(10,'2026-12-29 11:59:37.056','{"queue": "look"}','river_insert');
INSERT INTO river_notification VALUES(11,'2026-12-29 11:59:37.163','{"queue": "look"}','river_insert');
INSERT INTO river_notification VALUES(12,'2026-12-29 11:59:37.202','{"queue": "look"}','river_insert');
CREATE TABLE river_queue (
    name text PRIMARY KEY NOT NULL,
    created_at timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP,
    metadata blob NOT NULL DEFAULT (jsonb('{}')),
    paused_at timestamp,
    updated_at timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP
);
INSERT INTO river_queue VALUES('shard','2026-12-29 11:59:36.732',X'0c',NULL,'2026-12-29 11:59:36.732');
INSERT INTO river_queue VALUES('warm','2026-12-29 11:59:36.732',X'0c',NULL,'2026-12-29 11:59:36.732');
INSERT INTO river_queue VALUES('run','2026-12-29 11:59:36.732',X'0c',NULL,'2026-12-29 11:59:36.732');
INSERT INTO river_queue VALUES('look','2026-12-29 11:59:36.733',X'0c',NULL,'2026-12-29 11:59:36.733');
CREATE TABLE river_job (
    id integer PRIMARY KEY AUTOINCREMENT,
    args blob NOT NULL DEFAULT (jsonb('{}')),
    attempt integer NOT NULL DEFAULT 0,
    attempted_at timestamp,
    attempted_by blob, -- json
    created_at timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP,
    errors blob, -- json
    finalized_at timestamp,
    kind text NOT NULL,
    max_attempts integer NOT NULL DEFAULT 25,
    metadata blob NOT NULL DEFAULT (jsonb('{}')),
    priority integer NOT NULL DEFAULT 1,
    queue text NOT NULL DEFAULT 'default',
    state text NOT NULL DEFAULT 'available',
    scheduled_at timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP,
    tags blob NOT NULL DEFAULT (jsonb('[]')),
    unique_key blob,
    unique_states integer,
    CONSTRAINT finalized_or_finalized_at_null CHECK (
        (finalized_at IS NULL AND state NOT IN ('cancelled', 'completed', 'discarded')) OR
        (finalized_at IS NOT NULL AND state IN ('cancelled', 'completed', 'discarded'))
    ),
    CONSTRAINT priority_in_range CHECK (priority >= 1 AND priority <= 4),
    CONSTRAINT queue_length CHECK (length(queue) > 0 AND length(queue) < 128),
    CONSTRAINT kind_length CHECK (length(kind) > 0 AND length(kind) < 128),
    CONSTRAINT state_valid CHECK (state IN ('available', 'cancelled', 'completed', 'discarded', 'pending', 'retryable', 'running', 'scheduled'))
);
INSERT INTO river_job VALUES(1,X'cc2f477461736b47706f6c6c376b6579cc1f57466f726765676769746c61627750726f6a65637407674e756d6265721330',1,'2026-12-29 11:59:36.735',X'cb1fc71d766d5f323032365f31325f32395431315f35395f33365f373239393936','2026-12-29 11:59:36.730',NULL,'2026-12-29 11:59:36.744','fleetdiff',10,X'cc26c71272697665723a756e697175655f6e6f6e6365c71066616431613562633733666530623365',3,'look','completed','2026-12-29 11:59:36.730',X'0b',NULL,NULL);
INSERT INTO river_job VALUES(2,X'cc38477461736b476c6f6f6b376b6579cc2857466f726765676769746c61627750726f6a656374976f70732f666c656574674e756d6265721331',1,'2026-12-29 11:59:36.786',X'cb1fc71d766d5f323032365f31325f32395431315f35395f33365f373239393936','2026-12-29 11:59:36.742',NULL,'2026-12-29 11:59:36.799','fleetdiff',10,X'cc26c71272697665723a756e697175655f6e6f6e6365c71065616335626334313334653364336264',1,'look','completed','2026-12-29 11:59:36.742',X'0b',NULL,NULL);
INSERT INTO river_job VALUES(3,X'cc57477461736b3772756e376b6579cc2857466f726765676769746c61627750726f6a656374976f70732f666c656574674e756d62657213313772756ec71a4b44354d4658534e413249474e593453514c5a3550594d545842',1,'2026-12-29 11:59:36.837',X'cb1fc71d766d5f323032365f31325f32395431315f35395f33365f373239393936','2026-12-29 11:59:36.793',NULL,'2026-12-29 11:59:36.933','fleetdiff',10,X'cc26c71272697665723a756e697175655f6e6f6e6365c71065333231376232666563323163623736',1,'run','completed','2026-12-29 11:59:36.793',X'0b',NULL,NULL);
INSERT INTO river_job VALUES(4,X'cc38477461736b476c6f6f6b376b6579cc2857466f726765676769746c61627750726f6a656374976f70732f666c656574674e756d6265721331',1,'2026-12-29 11:59:36.838',X'cb1fc71d766d5f323032365f31325f32395431315f35395f33365f373239393936','2026-12-29 11:59:36.799',NULL,'2026-12-29 11:59:36.842','fleetdiff',10,X'cc26c71272697665723a756e697175655f6e6f6e6365c71035366631333530633263333065393564',1,'look','completed','2026-12-29 11:59:36.799',X'0b',NULL,NULL);
INSERT INTO river_job VALUES(5,X'cc38477461736b476c6f6f6b376b6579cc2857466f726765676769746c61627750726f6a656374976f70732f666c656574674e756d6265721331',1,'2026-12-29 11:59:36.939',X'cb1fc71d766d5f323032365f31325f32395431315f35395f33365f373239393936','2026-12-29 11:59:36.930',NULL,'2026-12-29 11:59:36.949','fleetdiff',10,X'cc26c71272697665723a756e697175655f6e6f6e6365c71064306163626630623937643563326635',1,'look','completed','2026-12-29 11:59:36.930',X'0b',NULL,NULL);
INSERT INTO river_job VALUES(6,X'cc38477461736b476c6f6f6b376b6579cc2857466f726765676769746c61627750726f6a656374976f70732f666c656574674e756d6265721331',1,'2026-12-29 11:59:36.989',X'cb1fc71d766d5f323032365f31325f32395431315f35395f33365f373239393936','2026-12-29 11:59:36.945',NULL,'2026-12-29 11:59:36.999','fleetdiff',10,X'cc26c71272697665723a756e697175655f6e6f6e6365c71030613661353236383062353561626232',1,'look','completed','2026-12-29 11:59:36.945',X'0b',NULL,NULL);
INSERT INTO river_job VALUES(7,X'cc38477461736b476c6f6f6b376b6579cc2857466f726765676769746c61627750726f6a656374976f70732f666c656574674e756d6265721331',1,'2026-12-29 11:59:37.044',X'cb1fc71d766d5f323032365f31325f32395431315f35395f33365f373239393936','2026-12-29 11:59:36.997',NULL,'2026-12-29 11:59:37.055','fleetdiff',10,X'cc26c71272697665723a756e697175655f6e6f6e6365c71037383033396566393731363661363835',1,'look','completed','2026-12-29 11:59:36.997',X'0b',NULL,NULL);
INSERT INTO river_job VALUES(8,X'cc38477461736b476c6f6f6b376b6579cc2857466f726765676769746c61627750726f6a656374976f70732f666c656574674e756d6265721332',1,'2026-12-29 11:59:37.044',X'cb1fc71d766d5f323032365f31325f32395431315f35395f33365f373239393936','2026-12-29 11:59:37.007',NULL,'2026-12-29 11:59:37.055','fleetdiff',10,X'cc26c71272697665723a756e697175655f6e6f6e6365c71037366133316632393534353034316534',1,'look','completed','2026-12-29 11:59:37.007',X'0b',NULL,NULL);
INSERT INTO river_job VALUES(9,X'cc57477461736b3772756e376b6579cc2857466f726765676769746c61627750726f6a656374976f70732f666c656574674e756d62657213323772756ec71a3658564143515645535642524c57464a4b3757484e4851574e56',1,'2026-12-29 11:59:37.096',X'cb1fc71d766d5f323032365f31325f32395431315f35395f33365f373239393936','2026-12-29 11:59:37.050',NULL,'2026-12-29 11:59:37.165','fleetdiff',10,X'cc26c71272697665723a756e697175655f6e6f6e6365c71065356466666631653637363635383361',1,'run','completed','2026-12-29 11:59:37.050',X'0b',NULL,NULL);
INSERT INTO river_job VALUES(10,X'cc38477461736b476c6f6f6b376b6579cc2857466f726765676769746c61627750726f6a656374976f70732f666c656574674e756d6265721332',1,'2026-12-29 11:59:37.095',X'cb1fc71d766d5f323032365f31325f32395431315f35395f33365f373239393936','2026-12-29 11:59:37.056',NULL,'2026-12-29 11:59:37.100','fleetdiff',10,X'cc26c71272697665723a756e697175655f6e6f6e6365c71035646630623436353636393664393630',1,'look','completed','2026-12-29 11:59:37.056',X'0b',NULL,NULL);
INSERT INTO river_job VALUES(11,X'cc38477461736b476c6f6f6b376b6579cc2857466f726765676769746c61627750726f6a656374976f70732f666c656574674e756d6265721332',1,'2026-12-29 11:59:37.197',X'cb1fc71d766d5f323032365f31325f32395431315f35395f33365f373239393936','2026-12-29 11:59:37.163',NULL,'2026-12-29 11:59:37.203','fleetdiff',10,X'cc26c71272697665723a756e697175655f6e6f6e6365c71062656465383334396637333165396237',1,'look','completed','2026-12-29 11:59:37.163',X'0b',NULL,NULL);
INSERT INTO river_job VALUES(12,X'cc38477461736b476c6f6f6b376b6579cc2857466f726765676769746c61627750726f6a656374976f70732f666c656574674e756d6265721332',1,'2026-12-29 11:59:37.245',X'cb1fc71d766d5f323032365f31325f32395431315f35395f33365f373239393936','2026-12-29 11:59:37.202',NULL,'2026-12-29 11:59:37.252','fleetdiff',10,X'cc26c71272697665723a756e697175655f6e6f6e6365c71034393861623937343933343631356163',1,'look','completed','2026-12-29 11:59:37.202',X'0b',NULL,NULL);
CREATE TABLE changes (
    forge   TEXT NOT NULL,
    project TEXT NOT NULL,
    number  BIGINT NOT NULL,
    version BIGINT NOT NULL DEFAULT 0,
    open    BOOLEAN NOT NULL DEFAULT TRUE,
    head    TEXT NOT NULL DEFAULT '',
    target  TEXT NOT NULL DEFAULT '',
    run     TEXT NOT NULL DEFAULT '',
    state   TEXT NOT NULL DEFAULT '{}',
    memo    TEXT NOT NULL DEFAULT 'null',
    looked  BIGINT NOT NULL,
    PRIMARY KEY (forge, project, number)
);
INSERT INTO changes VALUES('gitlab','ops/fleet',1,7,1,'a4ffe0bcc4b1f1dff41d3fa47517497ce29a3457','main','KD5MFXSNA2IGNY4SQLZ5PYMTXB','{"Open":true,"Head":"a4ffe0bcc4b1f1dff41d3fa47517497ce29a3457","Target":"main","Run":"KD5MFXSNA2IGNY4SQLZ5PYMTXB","Shown":"KD5MFXSNA2IGNY4SQLZ5PYMTXB","Hosts":null,"Asked":null,"Trusted":null,"Heard":"a4ffe0bcc4b1f1dff41d3fa47517497ce29a3457","Acceptance":{"By":"maintainer","Findings":"7f0e8134f5fdcfc5bc08026d659bb4fe"},"Retries":0,"Handled":["109"],"Commanded":["2026-12-29T11:59:36.99520357Z"],"Owed":[]}','{"Head":"a4ffe0bcc4b1f1dff41d3fa47517497ce29a3457","Seen":"2026-12-29T11:59:36.79448933Z","Started":[],"Unplaced":null}',1798545577045);
INSERT INTO changes VALUES('gitlab','ops/fleet',2,5,1,'c94a2d75cf35fc0888f087bde3657022fcbd194c','main','6XVACQVESVBRLWFJK7WHNHQWNV','{"Open":true,"Head":"c94a2d75cf35fc0888f087bde3657022fcbd194c","Target":"main","Run":"6XVACQVESVBRLWFJK7WHNHQWNV","Shown":"6XVACQVESVBRLWFJK7WHNHQWNV","Hosts":null,"Asked":null,"Trusted":null,"Heard":"c94a2d75cf35fc0888f087bde3657022fcbd194c","Acceptance":{"By":"","Findings":""},"Retries":0,"Handled":null,"Commanded":null,"Owed":null}','{"Head":"c94a2d75cf35fc0888f087bde3657022fcbd194c","Seen":"2026-12-29T11:59:37.051400307Z","Started":[],"Unplaced":null}',1798545577247);
CREATE TABLE runs (
    id          TEXT PRIMARY KEY,
    created     BIGINT NOT NULL,
    finished    BIGINT NOT NULL DEFAULT 0,
    cancelled   BOOLEAN NOT NULL DEFAULT FALSE,
    state       TEXT NOT NULL,
    checked     TEXT NOT NULL DEFAULT '',
    stale       BOOLEAN NOT NULL DEFAULT FALSE,
    accepted_by TEXT NOT NULL DEFAULT '',
    plan        BYTEA,
    report      BYTEA
);
INSERT INTO runs VALUES('KD5MFXSNA2IGNY4SQLZ5PYMTXB',1798545576792,1798545576929,0,'{"ID":"KD5MFXSNA2IGNY4SQLZ5PYMTXB","Key":{"Forge":"gitlab","Project":"ops/fleet","Number":1},"Change":{"base":"18741373f053054b14fbc5e27d32bf23d3b4a0fa","head":"a4ffe0bcc4b1f1dff41d3fa47517497ce29a3457","base_name":"main","head_name":"broken","file_url":"http://127.0.0.1:43903/ops/fleet/-/blob/{commit}/{path}#L{line}"},"Ref":"refs/merge-requests/1/head","Settings":"18741373f053054b14fbc5e27d32bf23d3b4a0fa","Shared":true,"Selectors":null,"Notes":null,"Previous":"","Created":"2026-12-29T11:59:36.792520805Z","Started":"2026-12-29T11:59:36.839843505Z","Shards":0,"Since":"","AuthorMayAccept":false,"Retry":false}','',0,'maintainer',NULL,X'1f8b08000000000004ffcc93dd6ac3381085eff729ccd9bdd4c6ff75a367d83728a1d1cf281671a420c90dc5f8dd17256d1a4aa1b0577b27cbcccc99ef1c2d78a310ad77e035cb676d55025f701631821b3145620824a27711fc054d31fa9862e17c317977a05004729ac2063b0663f3cd395897c031988a9eebb633bdd1caa85eaaeab96a9ef453bf95b2338495418dc21d087c811491c0513f0f5ddd0eada9fab6ea3b597746aa9e9a41b78d344dab5bd989ca08308c24343844670c5552a94ed6a6d6c674b56e8de886be1ebaeda0a8d98ab6eb07304811e9d5891381e324acc3adc9abbb5dc9e08fe490f798e8750e1338c694cebc2ceb66d8549b6a53f3aedd566de9cfb13413512aff2ee5e465b9287f3ad9b496cb59a471fdf39f65b28e56ac0ce40ed651047f59e06e9302a9290366707e76798c8f090cb3b399dc91deb1ee189208074a99fbbd52cb1a9f2dc11f1a1dadd3e0d0120c318994ffce4e5df9ea5cf226a65924d2df5c0587f385b113156914a9b0a9b04e4db3a6587c55279fc4045eb10fc7f4f57ca6a0287b5dadecaef042bf48bcd0a3c63bf4078129ccc490fcacc63ce9f6790b21381e15eeaf1c299617929bf7d3b467c565b46afccfd29b8cea6ad84f74ff6fd2770c46d8690e740bc90fca3fb370e7fc15aabc4e4ed38564939fef89621487bcf8feaf45f94071dd173616cea74293b1ee1aa41c15707c030f86c93a026fd835be1c171f8e1422189498e387c0df8ad7ddba5bfff8370000fffffd59476196040000');
INSERT INTO runs VALUES('6XVACQVESVBRLWFJK7WHNHQWNV',1798545577050,1798545577161,0,'{"ID":"6XVACQVESVBRLWFJK7WHNHQWNV","Key":{"Forge":"gitlab","Project":"ops/fleet","Number":2},"Change":{"base":"18741373f053054b14fbc5e27d32bf23d3b4a0fa","head":"c94a2d75cf35fc0888f087bde3657022fcbd194c","base_name":"main","head_name":"port","file_url":"http://127.0.0.1:43903/ops/fleet/-/blob/{commit}/{path}#L{line}"},"Ref":"refs/merge-requests/2/head","Settings":"18741373f053054b14fbc5e27d32bf23d3b4a0fa","Shared":true,"Selectors":null,"Notes":null,"Previous":"","Created":"2026-12-29T11:59:37.050163647Z","Started":"2026-12-29T11:59:37.098286072Z","Shards":0,"Since":"","AuthorMayAccept":false,"Retry":false}','',0,'',NULL,X'1f8b08000000000004ffc493dd6ea4381085eff7295a672fd769cc3ff133ec1b6451e49fa2b1020661932842bcfbcaf474ba4713692ee70a50a9aa3ece39b5e19d166f270791b2f86eac0e101b66e93d445856625848fac97988977667d0bd741782d8a0a42708a44d5da4799d77bccc7959a8b4e8942e29ab4d9ea92ecb4dae0ac93b09869ea481807e2e6466ea527779d969de344dc79b5a19caabb2e659d66965d2e7428341494faf4e8e0481515a07869ea47975728cbbe7690960e8ec40afeb3240a00f6116499266f5999ff9391545feccf3649a7dd20d4421794ad430a964d3d338dab027db2c43bffffdef3658473b76067217ebc843bc6c70d7d50be9212ac2e0a6d5c535938f8b57670304dee8137bcb10e472a11095faea342ac56d24c4c3a037eb0c048c02830f32c4aa3eb435b1e15d0eab0c646e268469d5fdfdf3ea09046cf0a7e9c39da204a77b7f98821c20aa9b5fe63078a645930b106975ae6a06a9833d9cddb0cee66048f79d7dc17fd06fe83fe8117f757780871fe8e4e0bf620401375d69432fc3c98693757a580df95ff1f9033e67777cfe336316053b4cfb4ee13fc6d83290b13fe260a3d9555665454daa690edbbf61be3a0271f3e3c88633d65de2ddc8d51fe990c62c140ff47600f7e01d816be349d060ae4934b6eb205ef054167994ea9f2a3e5b06bf8ea35c3e21102ba7a7ff56ce733a1de5487fecbbce88f13aac33e413a3d2f3e7388061b08e20b2bddddbfdafff030000ffff410dfae04d040000');
CREATE TABLE parts (
    run   TEXT NOT NULL,
    shard BIGINT NOT NULL,
    part  BYTEA NOT NULL,
    PRIMARY KEY (run, shard)
);
CREATE TABLE records (key TEXT PRIMARY KEY, value TEXT NOT NULL, written BIGINT NOT NULL);
INSERT INTO records VALUES('poll "gitlab"','{"Last":"2026-12-29T11:59:36.738970878Z","Full":"2026-12-29T11:59:36.738970878Z","Projects":["**"]}',1798545576744);
CREATE TABLE cache (key TEXT PRIMARY KEY, used BIGINT NOT NULL, size BIGINT NOT NULL, data BYTEA NOT NULL);
CREATE TABLE waiting (key TEXT PRIMARY KEY, priority BIGINT NOT NULL, since BIGINT NOT NULL);
CREATE TABLE leases (key TEXT PRIMARY KEY, job BIGINT NOT NULL, holder TEXT NOT NULL, expires BIGINT NOT NULL);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('fleetdiff_version',2);
INSERT INTO sqlite_sequence VALUES('river_job',12);
INSERT INTO sqlite_sequence VALUES('river_notification',12);
CREATE INDEX river_notification_created_at_idx ON river_notification (created_at);
CREATE INDEX river_notification_topic_id_idx ON river_notification (topic, id);
CREATE INDEX river_job_kind ON river_job (kind);
CREATE INDEX river_job_state_and_finalized_at_index ON river_job (state, finalized_at) WHERE finalized_at IS NOT NULL;
CREATE INDEX river_job_prioritized_fetching_index ON river_job (state, queue, priority, scheduled_at, id);
CREATE UNIQUE INDEX river_job_unique_idx ON river_job (unique_key)
    WHERE unique_key IS NOT NULL
        AND unique_states IS NOT NULL
        AND CASE state
            WHEN 'available' THEN unique_states & (1 << 0)
            WHEN 'cancelled' THEN unique_states & (1 << 1)
            WHEN 'completed' THEN unique_states & (1 << 2)
            WHEN 'discarded' THEN unique_states & (1 << 3)
            WHEN 'pending'   THEN unique_states & (1 << 4)
            WHEN 'retryable' THEN unique_states & (1 << 5)
            WHEN 'running'   THEN unique_states & (1 << 6)
            WHEN 'scheduled' THEN unique_states & (1 << 7)
            ELSE 0
        END >= 1;
CREATE INDEX changes_by_head ON changes (head);
CREATE INDEX changes_by_run ON changes (run);
CREATE INDEX changes_by_look ON changes (open, looked);
CREATE INDEX runs_by_age ON runs (created);
COMMIT;
