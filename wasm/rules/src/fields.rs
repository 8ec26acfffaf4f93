//! The fields that a rule can read.

use crate::types::Type;

const S: Type = Type::STRING;
const I: Type = Type::INT;
const B: Type = Type::BOOL;
const A: Type = Type::STRINGS;
const AA: Type = A.array();
const M: Type = A.map();

macro_rules! fields {
    ($($field:ident $name:literal $type:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Field { $($field),* }

        const TABLE: &[(Field, &str, Type)] = &[$((Field::$field, $name, $type)),*];
    };
}

fields! {
    Host "http.host" S;
    Method "http.request.method" S;
    Version "http.request.version" S;
    FullUri "http.request.full_uri" S;
    Uri "http.request.uri" S;
    Path "http.request.uri.path" S;
    Extension "http.request.uri.path.extension" S;
    Query "http.request.uri.query" S;
    Args "http.request.uri.args" M;
    ArgNames "http.request.uri.args.names" A;
    ArgValues "http.request.uri.args.values" A;
    RawFullUri "raw.http.request.full_uri" S;
    RawUri "raw.http.request.uri" S;
    RawPath "raw.http.request.uri.path" S;
    RawExtension "raw.http.request.uri.path.extension" S;
    RawQuery "raw.http.request.uri.query" S;
    RawArgs "raw.http.request.uri.args" M;
    RawArgNames "raw.http.request.uri.args.names" A;
    RawArgValues "raw.http.request.uri.args.values" A;
    UserAgent "http.user_agent" S;
    Referer "http.referer" S;
    Cookie "http.cookie" S;
    ForwardedFor "http.x_forwarded_for" S;
    Headers "http.request.headers" M;
    HeaderNames "http.request.headers.names" A;
    HeaderValues "http.request.headers.values" A;
    HeadersTruncated "http.request.headers.truncated" B;
    Cookies "http.request.cookies" M;
    Languages "http.request.accepted_languages" A;
    Seconds "http.request.timestamp.sec" I;
    Milliseconds "http.request.timestamp.msec" I;
    Body "http.request.body.raw" S;
    BodySize "http.request.body.size" I;
    BodyTruncated "http.request.body.truncated" B;
    BodyInspected "http.request.body.inspected" B;
    BodyMime "http.request.body.mime" S;
    Form "http.request.body.form" M;
    FormNames "http.request.body.form.names" A;
    FormValues "http.request.body.form.values" A;
    Parts "http.request.body.multipart" M;
    PartNames "http.request.body.multipart.names" AA;
    PartValues "http.request.body.multipart.values" A;
    PartFilenames "http.request.body.multipart.filenames" AA;
    PartTypes "http.request.body.multipart.content_types" AA;
    PartDispositions "http.request.body.multipart.content_dispositions" AA;
    PartEncodings "http.request.body.multipart.content_transfer_encodings" AA;
    Ssl "ssl" B;
    Address "ip.src" Type::IP;
    Asn "ip.src.asnum" I;
    Country "ip.src.country" S;
    Continent "ip.src.continent" S;
    City "ip.src.city" S;
    Region "ip.src.region" S;
    RegionCode "ip.src.region_code" S;
    PostalCode "ip.src.postal_code" S;
    MetroCode "ip.src.metro_code" S;
    Latitude "ip.src.lat" S;
    Longitude "ip.src.lon" S;
    Timezone "ip.src.timezone.name" S;
    Subdivision "ip.src.subdivision_1_iso_code" S;
    InEurope "ip.src.is_in_european_union" B;
    TlsVersion "cf.tls_version" S;
    TlsCipher "cf.tls_cipher" S;
    CertPresented "cf.tls_client_auth.cert_presented" B;
    CertVerified "cf.tls_client_auth.cert_verified" B;
    CertRevoked "cf.tls_client_auth.cert_revoked" B;
    KnownBot "cf.client.bot" B;
    VerifiedBot "cf.bot_management.verified_bot" B;
    BotScore "cf.bot_management.score" I;
    StaticResource "cf.bot_management.static_resource" B;
    CorporateProxy "cf.bot_management.corporate_proxy" B;
    Ja3 "cf.bot_management.ja3_hash" S;
    Ja4 "cf.bot_management.ja4" S;
    DetectionIds "cf.bot_management.detection_ids" I.array();
    BotCategory "cf.verified_bot_category" S;
    ThreatScore "cf.threat_score" I;
    Port "cf.edge.server_port" I;
    RayId "cf.ray_id" S;
    UpstreamZone "cf.worker.upstream_zone" S;
    RandomSeed "cf.random_seed" S;
    Score "cf.waf.score" I;
    SqliScore "cf.waf.score.sqli" I;
    XssScore "cf.waf.score.xss" I;
    RceScore "cf.waf.score.rce" I;
    TraversalScore "cf.waf.score.traversal" I;
    ScoreClass "cf.waf.score.class" S;
    Status "http.response.code" I;
    ResponseHeaders "http.response.headers" M;
    ResponseHeaderNames "http.response.headers.names" A;
    ResponseHeaderValues "http.response.headers.values" A;
    MediaType "http.response.content_type.media_type" S;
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
