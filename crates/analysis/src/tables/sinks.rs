//! Sinks: the library calls at which a caller's text becomes a command, a path, an address, a query or code.
//! Supporting a library is a row here.

use std::sync::LazyLock;

use crate::tables::listed;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SinkKind {
    /// A line for a shell.
    Shell,
    /// A program, then a list of its arguments, unless `shell` is set.
    Program,
    /// A list of a program and its arguments, or a line if `shell` is set.
    Command,
    /// A program and its arguments, one to each parameter.
    Words,
    /// A line that is cut into words without a shell.
    Line,
    /// The arguments of a `git` command, as parameters or in a list.
    Git,
    Read,
    Write,
    /// A path, then a mode that tells reading from writing.
    Open,
    Request,
    /// A client's base address.
    Client,
    Browse,
    Query,
    /// A query through a driver that runs one statement at a time.
    SingleQuery,
    Code,
}

pub struct Sink {
    /// Packages. `*` is any receiver, and then a query must look like one.
    pub roots: &'static str,
    /// Functions and methods. A package that is itself a function goes by its own name.
    pub names: &'static str,
    pub kind: SinkKind,
    pub positions: &'static [usize],
    /// The same arguments by keyword, or as members of an object of options.
    pub keywords: &'static str,
}

const fn sink(
    kind: SinkKind,
    roots: &'static str,
    names: &'static str,
    positions: &'static [usize],
    keywords: &'static str,
) -> Sink {
    Sink { roots, names, kind, positions, keywords }
}

use SinkKind::*;

const NODE_FILES: &str = "fs fs-extra graceful-fs";
const PYTHON_HTTP: &str = "requests httpx aiohttp urllib3 curl_cffi niquests cloudscraper requests_cache";
const NODE_HTTP: &str = "axios got ky superagent needle undici ofetch request phin gaxios";
const NODE_DATABASES: &str = "pg postgres mysql mysql2 mariadb mssql tedious oracledb sqlite3 sqlite duckdb @duckdb/node-api \
    @libsql/client knex sequelize typeorm @clickhouse/client snowflake-sdk @google-cloud/bigquery neo4j-driver \
    cassandra-driver @neondatabase/serverless @vercel/postgres @planetscale/database azure-kusto-data drizzle-orm odbc";
const PYTHON_DATABASES: &str = "psycopg psycopg2 psycopg_pool asyncpg pymysql aiomysql asyncmy mysql MySQLdb mariadb pyodbc pymssql \
    oracledb cx_Oracle duckdb sqlalchemy databases snowflake clickhouse_connect clickhouse_driver chdb trino pyhive \
    databricks redshift_connector pinotdb neo4j kuzu cassandra peewee pyspark teradatasql hdbcli vertica_python influxdb";

pub static SINKS: &[Sink] = &[
    // Processes
    sink(Shell, "child_process shelljs child-process-promise", "exec execSync", &[0], ""),
    sink(
        Program,
        "child_process cross-spawn node-pty child-process-promise",
        "spawn spawnSync execFile execFileSync fork cross-spawn sync",
        &[0],
        "",
    ),
    sink(
        Program,
        "execa nano-spawn tinyexec @actions/exec",
        "execa execaSync execaNode nano-spawn x exec sync",
        &[0],
        "",
    ),
    sink(Line, "execa", "execaCommand execaCommandSync command commandSync", &[0], ""),
    sink(
        Shell,
        "ssh2 node-ssh paramiko asyncssh fabric invoke",
        "exec execCommand exec_command run sudo",
        &[0],
        "command",
    ),
    sink(Shell, "os commands", "system popen getoutput", &[0], "command cmd"),
    sink(Shell, "subprocess asyncio", "getoutput getstatusoutput create_subprocess_shell", &[0], "cmd"),
    sink(
        Command,
        "subprocess anyio trio",
        "run call check_call check_output Popen run_process open_process",
        &[0],
        "args command",
    ),
    sink(Command, "global bun", "spawn spawnSync", &[0], "cmd"),
    sink(Command, "@kubernetes/client-node", "exec", &[3], ""),
    sink(Command, "docker dockerode kubernetes", "exec_run exec stream", &[], "cmd Cmd command"),
    sink(Words, "asyncio os", "create_subprocess_exec execl execlp spawnl", &[], ""),
    sink(Program, "os", "execv execvp", &[0], ""),
    sink(Line, "pexpect wexpect", "spawn run", &[0], "command"),
    sink(Git, "simple-git", "raw diff log show checkout clone fetch pull push reset revparse add branch tag", &[], ""),
    sink(Code, "pexpect wexpect", "sendline send", &[0], ""),
    sink(Code, "*", "sendline", &[0], ""),
    // Files
    sink(
        Read,
        NODE_FILES,
        "readFile readFileSync createReadStream readdir readdirSync opendir readJson readJsonSync readJSON openAsBlob",
        &[0],
        "",
    ),
    sink(
        Write,
        NODE_FILES,
        "writeFile writeFileSync appendFile appendFileSync createWriteStream mkdir mkdirSync unlink unlinkSync rm rmSync \
        rmdir rmdirSync chmod chmodSync truncate outputFile outputFileSync outputJson writeJson writeJSON ensureDir ensureDirSync remove \
        removeSync emptyDir",
        &[0],
        "",
    ),
    sink(Write, NODE_FILES, "rename renameSync move moveSync symlink symlinkSync", &[0, 1], ""),
    sink(Read, NODE_FILES, "copyFile copyFileSync cp cpSync copy copySync", &[0], ""),
    sink(Write, NODE_FILES, "copyFile copyFileSync cp cpSync copy copySync", &[1], ""),
    sink(Open, NODE_FILES, "open openSync", &[0], ""),
    sink(Write, "rimraf mkdirp del", "rimraf rimrafSync mkdirp del deleteAsync sync", &[0], ""),
    sink(
        Read,
        "sharp exceljs xlsx adm-zip jimp mammoth",
        "readFile read adm-zip extractRawText convertToHtml",
        &[0],
        "path",
    ),
    sink(Write, "sharp exceljs jimp adm-zip", "toFile writeFile write writeZip extractAllTo", &[0], ""),
    sink(Write, "xlsx", "writeFile", &[1], ""),
    sink(Write, "playwright playwright-core puppeteer puppeteer-core patchright", "screenshot pdf", &[], "path"),
    sink(
        Open,
        "global io codecs aiofiles anyio gzip bz2 tarfile zipfile",
        "open open_file ZipFile",
        &[0],
        "file filename",
    ),
    sink(Read, "pathlib os", "read_text read_bytes iterdir glob rglob listdir scandir walk", &[0], "path"),
    sink(
        Write,
        "pathlib os aiofiles",
        "write_text write_bytes mkdir makedirs unlink remove rmdir removedirs touch chmod symlink_to",
        &[0],
        "path name",
    ),
    sink(Write, "pathlib os shutil", "rename replace move symlink", &[0, 1], "src dst"),
    sink(Write, "shutil", "rmtree", &[0], "path"),
    sink(Read, "shutil", "copy copy2 copyfile copytree", &[0], "src"),
    sink(Write, "shutil", "copy copy2 copyfile copytree unpack_archive", &[1], "dst"),
    sink(
        Read,
        "openpyxl docx pptx pypdf PyPDF2 fitz pymupdf pdfplumber PIL cv2 markitdown",
        "load_workbook Document Presentation PdfReader open imread convert",
        &[0],
        "filename",
    ),
    sink(
        Write,
        "openpyxl docx pptx fitz pymupdf PIL cv2 matplotlib numpy zipfile tarfile",
        "save imwrite savefig extractall",
        &[0],
        "filename fname path",
    ),
    sink(
        Read,
        "pandas polars",
        "read_csv read_excel read_json read_parquet scan_csv ExcelFile",
        &[0],
        "filepath_or_buffer",
    ),
    sink(Write, "pandas polars", "to_csv to_excel to_json to_parquet write_csv ExcelWriter", &[0], "path_or_buf"),
    sink(Read, "starlette fastapi flask", "FileResponse send_file", &[0], "path"),
    sink(Write, "urllib", "urlretrieve", &[1], "filename"),
    // Requests
    sink(
        Request,
        "global node-fetch cross-fetch isomorphic-fetch undici node-fetch-native make-fetch-happen",
        "fetch node-fetch cross-fetch isomorphic-fetch make-fetch-happen",
        &[0],
        "",
    ),
    sink(
        Request,
        NODE_HTTP,
        "axios got ky superagent needle ofetch $fetch phin get post put patch delete head request stream",
        &[0],
        "url",
    ),
    sink(Request, "http https follow-redirects", "get request", &[0], "hostname host"),
    sink(
        Request,
        "ws global websockets websocket eventsource",
        "ws WebSocket EventSource connect create_connection",
        &[0],
        "uri",
    ),
    sink(Request, "net tls", "connect createConnection", &[1], "host"),
    sink(Request, "socket asyncio", "connect create_connection open_connection", &[0], "host address"),
    sink(Request, "markitdown", "convert_uri convert_url", &[0], "uri url"),
    sink(Request, "jsdom rss-parser feedparser trafilatura", "fromURL parseURL fetch_url", &[0], ""),
    sink(Client, NODE_HTTP, "create extend", &[], "baseURL prefixUrl"),
    sink(Request, PYTHON_HTTP, "get post put patch delete head options ws_connect", &[0], "url"),
    sink(Request, PYTHON_HTTP, "request stream build_request", &[1], "url"),
    sink(Client, PYTHON_HTTP, "Client AsyncClient ClientSession", &[], "base_url"),
    sink(Request, "urllib", "urlopen urlretrieve", &[0], "url"),
    sink(Browse, "*", "goto", &[0], "url"),
    sink(Browse, "selenium selenium-webdriver crawl4ai", "get arun", &[0], "url"),
    // Queries
    sink(
        Query,
        NODE_DATABASES,
        "query execute exec all run get each batch raw unsafe prepare whereRaw orderByRaw literal runAndReadAll createQueryJob command",
        &[0],
        "text sql query sqlText",
    ),
    sink(Query, "@prisma/client *", "$queryRawUnsafe $executeRawUnsafe", &[0], ""),
    sink(SingleQuery, "better-sqlite3", "prepare", &[0], ""),
    sink(Query, "better-sqlite3", "exec", &[0], ""),
    sink(
        Query,
        PYTHON_DATABASES,
        "execute executemany exec_driver_sql fetch fetchrow fetchval fetch_all fetch_one query query_df command sql run execute_query execute_sql",
        &[0],
        "query sql statement operation query_",
    ),
    sink(SingleQuery, "sqlite3 aiosqlite", "execute executemany execute_fetchall", &[0], ""),
    sink(Query, "sqlite3 aiosqlite", "executescript", &[0], ""),
    sink(Query, "psycopg psycopg2", "SQL", &[0], ""),
    sink(Query, "pandas", "read_sql read_sql_query", &[0], "sql"),
    sink(Query, "azure azure-kusto-data", "execute execute_query execute_mgmt executeQuery", &[1], "query"),
    sink(
        Query,
        "*",
        "query execute executemany executescript exec all run prepare fetch fetchrow fetchval raw sql execute_query executeQuery",
        &[0],
        "query sql",
    ),
    // Code and templates
    sink(Code, "global", "eval exec execfile", &[0], ""),
    sink(Code, "global", "Function AsyncFunction", &[0, 1, 2], ""),
    sink(
        Code,
        "vm vm2 safe-eval",
        "runInNewContext runInThisContext runInContext Script compileFunction run safe-eval",
        &[0],
        "",
    ),
    sink(Code, "sympy", "parse_expr sympify", &[0], "s"),
    sink(Code, "pandas numexpr", "eval query evaluate", &[0], "expr"),
    sink(Code, "pickle dill marshal cloudpickle jsonpickle node-serialize", "loads decode unserialize", &[0], ""),
    sink(Code, "yaml", "unsafe_load", &[0], ""),
    sink(Code, "jinja2 mako flask", "Template from_string render_template_string", &[0], "source"),
    sink(Code, "ejs pug nunjucks handlebars lodash dot eta", "render compile renderString template", &[0], ""),
    sink(
        Code,
        "run-applescript applescript @jxa/run",
        "runAppleScript run-applescript execString runJXACode",
        &[0],
        "",
    ),
    sink(
        Code,
        "playwright playwright-core puppeteer puppeteer-core patchright selenium",
        "evaluate execute_script",
        &[0],
        "",
    ),
];

/// The rows for a call. Those for its own package come first, and hide those for any receiver.
pub fn matching(root: &str, name: &str) -> impl Iterator<Item = (&'static Sink, bool)> {
    static INDEX: LazyLock<FxHashMap<&str, Vec<&Sink>>> = LazyLock::new(|| super::by_name(SINKS, |sink| sink.names));
    let named = INDEX.get(name).map_or(&[][..], Vec::as_slice).iter().copied();
    let is_own = named.clone().any(|sink| listed(sink.roots, root));
    named.filter(move |sink| listed(sink.roots, if is_own { root } else { "*" })).map(move |sink| (sink, is_own))
}

/// Whether the table knows a package well enough that its other calls are taken not to be sinks.
pub fn covers(root: &str) -> bool {
    [
        NODE_FILES,
        NODE_HTTP,
        PYTHON_HTTP,
        NODE_DATABASES,
        PYTHON_DATABASES,
        "child_process subprocess shutil http https sqlite3 aiosqlite better-sqlite3",
    ]
    .iter()
    .any(|roots| listed(roots, root))
}
