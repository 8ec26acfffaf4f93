//! The fields that a rule can read. Each is declared here alone, with its type and where its value comes from.

use crate::types::Type;

/// Where the Worker finds a field's value. A key names a property or, with `()`, a function of
/// `worker/engine/rules-inputs.ts`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The engine works it out from other fields.
    Derived,
    /// A fact that is settled on arrival.
    Request(&'static str),
    /// A fact that a phase may set or change.
    Progress(&'static str),
    /// A request header, or the empty string without one.
    Header(&'static str),
    /// Part of `request.cf`, which Cloudflare's network supplies on every plan.
    Network(&'static str),
    /// Part of `request.cf.botManagement`.
    Bots(&'static str),
    /// Part of the attack score.
    Score(&'static str),
}

impl std::fmt::Display for Source {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (kind, key) = match *self {
            Self::Derived => ("derived", ""),
            Self::Request(key) => ("request", key),
            Self::Progress(key) => ("progress", key),
            Self::Header(key) => ("header-text", key),
            Self::Network(key) => ("network", key),
            Self::Bots(key) => ("bots", key),
            Self::Score(key) => ("score", key),
        };
        write!(out, "{kind}:{key}")
    }
}

const S: Type = Type::STRING;
const I: Type = Type::INT;
const B: Type = Type::BOOL;
const A: Type = Type::STRINGS;
const AA: Type = A.array();
const M: Type = A.map();

macro_rules! fields {
    ($($field:ident $name:literal $type:expr, $source:ident $(($key:literal))?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Field { $($field),* }

        const TABLE: &[(Field, &str, Type, Source)] =
            &[$((Field::$field, $name, $type, Source::$source $(($key))?)),*];
    };
}

fields! {
    Host "http.host" S, Request("host");
    Method "http.request.method" S, Request("method");
    Version "http.request.version" S, Network("httpProtocol");
    FullUri "http.request.full_uri" S, Progress("url()");
    Uri "http.request.uri" S, Progress("target()");
    Path "http.request.uri.path" S, Progress("path");
    Extension "http.request.uri.path.extension" S, Derived;
    Query "http.request.uri.query" S, Progress("query");
    Args "http.request.uri.args" M, Derived;
    ArgNames "http.request.uri.args.names" A, Derived;
    ArgValues "http.request.uri.args.values" A, Derived;
    RawFullUri "raw.http.request.full_uri" S, Request("rawUrl()");
    RawUri "raw.http.request.uri" S, Request("rawTarget()");
    RawPath "raw.http.request.uri.path" S, Request("rawPath");
    RawExtension "raw.http.request.uri.path.extension" S, Derived;
    RawQuery "raw.http.request.uri.query" S, Request("rawQuery");
    RawArgs "raw.http.request.uri.args" M, Derived;
    RawArgNames "raw.http.request.uri.args.names" A, Derived;
    RawArgValues "raw.http.request.uri.args.values" A, Derived;
    UserAgent "http.user_agent" S, Header("user-agent");
    Referer "http.referer" S, Header("referer");
    Cookie "http.cookie" S, Header("cookie");
    ForwardedFor "http.x_forwarded_for" S, Header("x-forwarded-for");
    Headers "http.request.headers" M, Request("headerList()");
    HeaderNames "http.request.headers.names" A, Derived;
    HeaderValues "http.request.headers.values" A, Derived;
    HeadersTruncated "http.request.headers.truncated" B, Request("no()");
    Cookies "http.request.cookies" M, Derived;
    Languages "http.request.accepted_languages" A, Derived;
    Seconds "http.request.timestamp.sec" I, Request("seconds()");
    Milliseconds "http.request.timestamp.msec" I, Request("milliseconds()");
    Body "http.request.body.raw" S, Progress("bodyBytes()");
    BodySize "http.request.body.size" I, Progress("bodySize()");
    BodyTruncated "http.request.body.truncated" B, Progress("bodyTruncated()");
    BodyInspected "http.request.body.inspected" B, Progress("bodyInspected()");
    BodyMime "http.request.body.mime" S, Derived;
    Form "http.request.body.form" M, Derived;
    FormNames "http.request.body.form.names" A, Derived;
    FormValues "http.request.body.form.values" A, Derived;
    Parts "http.request.body.multipart" M, Derived;
    PartNames "http.request.body.multipart.names" AA, Derived;
    PartValues "http.request.body.multipart.values" A, Derived;
    PartFilenames "http.request.body.multipart.filenames" AA, Derived;
    PartTypes "http.request.body.multipart.content_types" AA, Derived;
    PartDispositions "http.request.body.multipart.content_dispositions" AA, Derived;
    PartEncodings "http.request.body.multipart.content_transfer_encodings" AA, Derived;
    Ssl "ssl" B, Request("isSecure()");
    Address "ip.src" Type::IP, Request("clientIp");
    Asn "ip.src.asnum" I, Network("asn");
    Country "ip.src.country" S, Network("country");
    Continent "ip.src.continent" S, Network("continent");
    City "ip.src.city" S, Network("city");
    Region "ip.src.region" S, Network("region");
    RegionCode "ip.src.region_code" S, Network("regionCode");
    PostalCode "ip.src.postal_code" S, Network("postalCode");
    MetroCode "ip.src.metro_code" S, Network("metroCode");
    Latitude "ip.src.lat" S, Network("latitude");
    Longitude "ip.src.lon" S, Network("longitude");
    Timezone "ip.src.timezone.name" S, Network("timezone");
    Subdivision "ip.src.subdivision_1_iso_code" S, Network("subdivision()");
    InEurope "ip.src.is_in_european_union" B, Network("isInEurope()");
    TlsVersion "cf.tls_version" S, Network("tlsVersion");
    TlsCipher "cf.tls_cipher" S, Network("tlsCipher");
    CertPresented "cf.tls_client_auth.cert_presented" B, Network("certPresented()");
    CertVerified "cf.tls_client_auth.cert_verified" B, Network("certVerified()");
    CertRevoked "cf.tls_client_auth.cert_revoked" B, Network("certRevoked()");
    KnownBot "cf.client.bot" B, Bots("verifiedBot");
    VerifiedBot "cf.bot_management.verified_bot" B, Bots("verifiedBot");
    BotScore "cf.bot_management.score" I, Bots("score");
    StaticResource "cf.bot_management.static_resource" B, Bots("staticResource");
    CorporateProxy "cf.bot_management.corporate_proxy" B, Bots("corporateProxy");
    Ja3 "cf.bot_management.ja3_hash" S, Bots("ja3Hash");
    Ja4 "cf.bot_management.ja4" S, Bots("ja4");
    DetectionIds "cf.bot_management.detection_ids" I.array(), Bots("detectionIds()");
    BotCategory "cf.verified_bot_category" S, Network("verifiedBotCategory");
    ThreatScore "cf.threat_score" I, Request("zero()");
    Port "cf.edge.server_port" I, Request("port");
    RayId "cf.ray_id" S, Header("cf-ray");
    UpstreamZone "cf.worker.upstream_zone" S, Header("cf-worker");
    RandomSeed "cf.random_seed" S, Request("seed()");
    Score "cf.waf.score" I, Score("score");
    SqliScore "cf.waf.score.sqli" I, Score("sqli");
    XssScore "cf.waf.score.xss" I, Score("xss");
    RceScore "cf.waf.score.rce" I, Score("rce");
    TraversalScore "cf.waf.score.traversal" I, Score("traversal");
    ScoreClass "cf.waf.score.class" S, Score("scoreClass()");
    Status "http.response.code" I, Progress("status()");
    ResponseHeaders "http.response.headers" M, Progress("responseHeaderList()");
    ResponseHeaderNames "http.response.headers.names" A, Derived;
    ResponseHeaderValues "http.response.headers.values" A, Derived;
    MediaType "http.response.content_type.media_type" S, Progress("mediaType()");
}

/// Older spellings, which are still the commoner ones.
const ALIASES: &[(&str, Field)] = &[
    ("ip.geoip.asnum", Field::Asn),
    ("ip.geoip.country", Field::Country),
    ("ip.geoip.continent", Field::Continent),
    ("ip.geoip.subdivision_1_iso_code", Field::Subdivision),
    ("ip.geoip.is_in_european_union", Field::InEurope),
];

impl Field {
    pub const COUNT: usize = TABLE.len();

    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|row| row.0)
    }

    /// Every name that a field answers to.
    pub fn spellings() -> impl Iterator<Item = (&'static str, Self)> {
        TABLE.iter().map(|row| (row.1, row.0)).chain(ALIASES.iter().copied())
    }

    #[must_use]
    pub fn named(name: &str) -> Option<Self> {
        let is_it = |spelling: &str| merlon_simd::equal(spelling.as_bytes(), name.as_bytes());
        Self::spellings().find_map(|(spelling, field)| is_it(spelling).then_some(field))
    }

    #[must_use]
    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    #[must_use]
    pub fn value_type(self) -> Type {
        TABLE[self as usize].2
    }

    #[must_use]
    pub fn source(self) -> Source {
        TABLE[self as usize].3
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FieldSet(u128);

const _: () = assert!(Field::COUNT <= u128::BITS as usize);

impl FieldSet {
    pub fn insert(&mut self, field: Field) {
        self.0 |= 1 << field as u32;
    }

    #[must_use]
    pub fn contains(self, field: Field) -> bool {
        self.0 >> field as u32 & 1 == 1
    }

    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Field> {
        Field::all().filter(move |&field| self.contains(field))
    }
}

impl FromIterator<Field> for FieldSet {
    fn from_iter<Fields: IntoIterator<Item = Field>>(fields: Fields) -> Self {
        Self(fields.into_iter().fold(0, |bits, field| bits | 1 << field as u32))
    }
}
