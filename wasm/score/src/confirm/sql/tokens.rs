//! The tokens of SQL, in the union of the common dialects.

use crate::confirm::text::{Words, ahead, is_space, is_word, skip};
use merlon_simd::find;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Number,
    Text,
    /// A string that the statement's own quote would close.
    OpenText,
    Constant,
    Name,
    /// `@name`.
    Local,
    /// What a database knows of itself: `@@version`, or a system table.
    Catalogue,
    /// A function that only SQL has, or that is mostly used to read data blind.
    Function,
    /// A function that stalls, leaks through an error, or reaches outside.
    Probe,
    /// A stored procedure that runs commands or changes settings.
    Procedure,
    Star,
    Sign,
    Operator,
    Compare,
    /// `and`, `or` and `xor`.
    Logic,
    /// `&&` and `||`.
    LogicSign,
    Not,
    /// Stands before an operand: `distinct`, `case`.
    Prefix,
    /// Stands after one: `desc`, `end`.
    Suffix,
    /// `when`, `then` and `else`.
    Branch,
    Select,
    Union,
    From,
    Where,
    Into,
    Outfile,
    Order,
    By,
    Limit,
    /// Joins two operands inside a statement: `join`, `on`, `values`.
    Joint,
    Set,
    /// `drop`, `create` and the like.
    Define,
    Object,
    /// `insert` and `delete`.
    Change,
    Update,
    Execute,
    Declare,
    Shutdown,
    Waitfor,
    Open,
    Close,
    Comma,
    Semicolon,
    /// One that runs to the end of the value.
    Comment,
    /// A quote where no statement is under way, so that it can only close a string.
    Quote,
    Junk,
    End,
}

static WORDS: Words<Kind, 1024> = Words::new(&[
    (Kind::Constant, "null true false"),
    (Kind::Operator, "div mod collate escape as separator using"),
    (Kind::Compare, "like rlike regexp ilike glob between in is"),
    (Kind::Logic, "and or xor"),
    (Kind::Not, "not"),
    (Kind::Prefix, "all distinct distinctrow top binary interval exists case unique sql_no_cache begin"),
    (Kind::Suffix, "asc desc end sounds boolean mode"),
    (Kind::Branch, "when then else"),
    (Kind::Select, "select"),
    (Kind::Union, "union intersect except minus"),
    (Kind::From, "from"),
    (Kind::Where, "where having"),
    (Kind::Into, "into"),
    (Kind::Outfile, "outfile dumpfile"),
    (Kind::Order, "order group"),
    (Kind::By, "by"),
    (Kind::Limit, "limit offset procedure"),
    (Kind::Joint, "join on values for"),
    (Kind::Set, "set"),
    (Kind::Define, "drop create alter truncate attach backup"),
    (Kind::Object, "table"),
    (Kind::Change, "insert delete"),
    (Kind::Update, "update"),
    (Kind::Execute, "exec execute call copy"),
    (Kind::Declare, "declare"),
    (Kind::Shutdown, "shutdown"),
    (Kind::Waitfor, "waitfor"),
    (
        Kind::Catalogue,
        "information_schema sysobjects syscolumns sysusers sysdatabases syslogins sysxlogins sysibm systables
         sysservers msysobjects msysaccessobjects sqlite_master sqlite_schema sqlite_temp_master pg_catalog
         pg_user pg_shadow pg_database pg_tables pg_class all_tables all_users all_tab_columns user_tables
         dba_users syscat sql_logins rdb$database rdb$fields v$version v$instance v$database current_user
         session_user system_user dual pg_group pg_roles pg_settings all_objects session_privs sysdummy1
         sysprocesses sysmembers systabauth pg_proc pg_namespace pg_attribute pg_authid user_tab_columns",
    ),
    (
        Kind::Function,
        "concat concat_ws group_concat string_agg listagg substr substring substring_index mid ascii ord chr
         char nchar unhex hex bin ifnull isnull nullif nvl iif if strcmp instr locate charindex patindex lpad
         char_length bit_length datalength length len to_char json_extract json_depth json_arrayagg md5 sha1
         cast convert rand count version user database schema db_name user_name suser_name suser_sname
         host_name is_srvrolemember sqlite_version connection_id current_database current_setting
         current_schema sys_context sysdate now elt make_set compress floor exp row unicode hashbytes serverproperty
         find_in_set json_length json_keys json_valid ltrim rtrim rpad crc32 soundex to_number
         rawtohex utl_raw bit_count octet_length charset collation getdate last_insert_id",
    ),
    (
        Kind::Probe,
        "sleep pg_sleep benchmark extractvalue updatexml load_file randomblob dbms_pipe dbms_lock dbms_utility
         dbms_xmlgen dbms_java dbms_ldap utl_inaddr utl_http utl_file ctxsys xmltype httpuritype openrowset
         opendatasource openquery pg_read_file pg_ls_dir pg_read_binary_file lo_import lo_export dblink
         query_to_xml gtid_subset gtid_subtract name_const load_extension analyse regexp_substring user_lock
         sys_eval sys_exec pg_sleep_for st_latfromgeohash st_longfromgeohash dbms_output fn_xe_file_target_read_file fn_varbintohexstr fn_sqlvarbasetostr",
    ),
    (
        Kind::Procedure,
        "xp_cmdshell xp_dirtree xp_regread xp_regwrite xp_fileexist xp_subdirs xp_servicecontrol sp_executesql
         sp_configure sp_oacreate sp_makewebtask sp_addlogin sp_addsrvrolemember sp_password sp_addextendedproc",
    ),
]);

#[inline]
pub fn kind_of(word: &[u8]) -> Kind {
    WORDS.kind(word).unwrap_or(Kind::Name)
}

#[derive(Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
    /// A `+` came before it, which may be a space or an operator.
    pub follows_plus: bool,
}

/// How far the text so far is taken for SQL, and so what may hide the text that follows.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Idle,
    /// Comments count, but a quote may still be the end of a string.
    Starting,
    Sql,
}

/// It only moves forwards.
pub struct Lexer<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

impl Lexer<'_> {
    #[inline]
    pub fn next(&mut self, mode: Mode) -> Token {
        let is_idle = mode == Mode::Idle;
        let mut follows_plus = false;
        loop {
            let start = self.at;
            let (kind, end) = match self.text[start..] {
                [] => (Some(Kind::End), start),
                [byte, ..] if is_space(byte) || matches!(byte, 0x80..0xc2) => {
                    follows_plus |= byte == b'+';
                    (None, start + 1)
                }
                [b'\'' | b'"', ..] if mode != Mode::Sql => (Some(Kind::Quote), start + 1),
                [b'/', b'*', b'!', ..] => (None, skip(self.text, start + 3, |byte| byte.is_ascii_digit())),
                [b'*', b'/', next, ..] if next != b'*' => (None, start + 2),
                [b'*', b'/'] | [b'*', b'/', b'*', b'/', ..] => (None, start + 2),
                [b'/', b'*', ..] if !is_idle => self.comment(start + 2, b"*/"),
                [b'-', b'-', ..] | [b'#', ..] if !is_idle => self.comment(start + 1, b"\n"),
                // ODBC's `{x 1}`.
                [b'{', b'a'..=b'z', ..] if !is_idle => (None, skip(self.text, start + 1, is_word)),
                [b'}', ..] if !is_idle => (None, start + 1),
                _ => {
                    let (kind, end) = self.token(start);
                    (Some(kind), end)
                }
            };
            self.at = end;
            if let Some(kind) = kind {
                return Token { kind, start, end, follows_plus };
            }
        }
    }

    fn comment(&self, inside: usize, closer: &[u8]) -> (Option<Kind>, usize) {
        match find(&self.text[inside..], closer).map(|length| inside + length + closer.len()) {
            Some(end) if end < self.text.len() || closer == b"*/" => (None, end),
            _ => (Some(Kind::Comment), self.text.len()),
        }
    }

    #[inline]
    fn token(&self, start: usize) -> (Kind, usize) {
        let short = |kind, length: usize| (kind, start + length);
        match self.text[start..] {
            [b'\'' | b'"', ..] => self.string(start),
            [b'0', b'x' | b'b', digit, ..] if digit.is_ascii_hexdigit() => {
                (Kind::Number, skip(self.text, start + 2, |byte| byte.is_ascii_hexdigit()))
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, self.number_end(start)),
            [b'a'..=b'z' | b'_' | b'$' | 0xc2.., ..] => self.word(start),
            [b'@', b'@', b'a'..=b'z', ..] => (Kind::Catalogue, self.word(start + 2).1),
            [b'@', next, ..] if next != b'>' => (Kind::Local, skip(self.text, start + 1, is_word)),
            [opener @ (b'`' | b'['), ..] => {
                let end = skip(ahead(self.text, start, 64), 1, |byte| is_word(byte) || byte == b'.');
                let closer = if opener == b'[' { b']' } else { opener };
                if self.text.get(start + end) == Some(&closer) {
                    short(Kind::Name, end + 1)
                } else {
                    short(Kind::Junk, 1)
                }
            }
            [b'\\', b'n', ..] => short(Kind::Constant, 2),
            [b'&', b'&', ..] | [b'|', b'|', ..] => short(Kind::LogicSign, 2),
            [b'<', b'=', b'>', ..] => short(Kind::Compare, 3),
            [b'<' | b'>' | b'!' | b'=', b'=', ..] | [b'<', b'>' | b'@', ..] | [b'@', b'>', ..] => {
                short(Kind::Compare, 2)
            }
            [b'-', b'>', b'>', ..] => short(Kind::Operator, 3),
            [b':', b':' | b'=', ..] | [b'<', b'<', ..] | [b'>' | b'-', b'>', ..] => short(Kind::Operator, 2),
            [b'<' | b'>' | b'=', ..] => short(Kind::Compare, 1),
            [b'*', ..] => short(Kind::Star, 1),
            [b'-' | b'~' | b'!', ..] => short(Kind::Sign, 1),
            [b'/' | b'%' | b'&' | b'|' | b'^' | b'.', ..] => short(Kind::Operator, 1),
            [b'(', ..] => short(Kind::Open, 1),
            [b')', ..] => short(Kind::Close, 1),
            [b',', ..] => short(Kind::Comma, 1),
            [b';', ..] => short(Kind::Semicolon, 1),
            _ => short(Kind::Junk, 1),
        }
    }

    fn string(&self, start: usize) -> (Kind, usize) {
        let (quote, mut at) = (self.text[start], start + 1);
        while let Some(&byte) = self.text.get(at) {
            if byte == quote && self.text.get(at + 1) != Some(&quote) {
                return (Kind::Text, at + 1);
            }
            at += 1 + usize::from(byte == quote || byte == b'\\');
        }
        (Kind::OpenText, self.text.len())
    }

    /// A keyword may follow with no space, as in `1e0union`.
    fn number_end(&self, start: usize) -> usize {
        let end = skip(self.text, start, |byte| byte.is_ascii_digit() || byte == b'.');
        match self.text[end..] {
            [b'e', b'0'..=b'9', ..] => skip(self.text, end + 1, |byte| byte.is_ascii_digit()),
            _ => end,
        }
    }

    /// A dotted name is one token, of the kind of its most telling part.
    fn word(&self, start: usize) -> (Kind, usize) {
        let (mut at, mut telling) = (start, Kind::Name);
        loop {
            let from = at;
            loop {
                at = skip(self.text, at, |byte| is_word(byte) || byte == b'$');
                if !matches!(self.text.get(at), Some(0xc2..)) {
                    break;
                }
                at = skip(self.text, at, |byte| byte >= 0x80);
            }
            let word = &self.text[from..at];
            let kind = WORDS.kind(word).unwrap_or(match word {
                // Oracle has hundreds of these.
                [b'd', b'b', b'a', b'_', ..] | [b'v', b'$', _, ..] => Kind::Catalogue,
                _ => Kind::Name,
            });
            let goes_on =
                matches!(self.text[at..], [b'.', b'a'..=b'z' | b'_', ..] | [b'.', b'.', b'a'..=b'z', ..]);
            if from == start && !goes_on {
                let is_charset = matches!(word, b"n" | b"_utf8" | b"_latin1" | b"_binary");
                return if is_charset && self.text.get(at) == Some(&b'\'') {
                    (Kind::Prefix, at)
                } else {
                    (kind, at)
                };
            }
            // `time.sleep` is not SQL's.
            if matches!(kind, Kind::Catalogue | Kind::Probe | Kind::Procedure) && word != b"sleep" {
                telling = kind;
            }
            if matches!(
                &self.text[start..at],
                b"mysql.user" | b"mysql.db" | b"sys.tables" | b"sys.objects" | b"sys.databases"
            ) {
                telling = Kind::Catalogue;
            }
            if !goes_on {
                return (telling, at);
            }
            at = skip(self.text, at, |byte| byte == b'.');
        }
    }
}
