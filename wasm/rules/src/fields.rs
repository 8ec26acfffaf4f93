//! The fields that a rule can read. Each is declared here alone, with its type and where its value comes from.

use crate::types::Type;

/// Where the Worker finds a field's value. A key names a property or, with `()`, a function of
/// `worker/engine/request-inputs.ts`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The engine works it out from other fields.
    Derived,
    /// One of the request's facts.
    Request(&'static str),
    /// Part of the response, once there is one.
    Response(&'static str),
    /// A request header, or the empty string without one. The engine finds it among the others.
    Header(&'static str),
    /// Part of `request.cf`, which Cloudflare's network supplies on every plan.
    Network(&'static str),
    /// Part of `request.cf.botManagement`.
    Bots(&'static str),
    /// Part of the attack score.
    Score(&'static str),
    /// Cloudflare has it, but gives it to no Worker. Rules may name it, and it is always missing.
    Absent,
}

impl std::fmt::Display for Source {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (kind, key) = match *self {
            Self::Derived => ("derived", ""),
            Self::Absent => ("absent", ""),
            Self::Request(key) => ("request", key),
            Self::Response(key) => ("response", key),
            Self::Header(key) => ("header", key),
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
    (
        $($field:ident $name:literal $type:expr, $source:ident $(($key:literal))?;)*
        $([$attack:ident $class:literal $($rest:tt)*])*
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Field { $($field,)* $($attack,)* }

        const TABLE: &[(Field, &str, Type, Source)] = &[
            $((Field::$field, $name, $type, Source::$source $(($key))?),)*
            $((Field::$attack, concat!("cf.waf.score.", $class), I, Source::Score($class)),)*
        ];
    };
}

// Each class of attack adds its `cf.waf.score.*` field to these rows.
merlon_score::attack_classes! {
    fields
    Host "http.host" S, Request("host");
    Method "http.request.method" S, Request("method");
    Version "http.request.version" S, Network("httpProtocol");
    FullUri "http.request.full_uri" S, Request("url()");
    Uri "http.request.uri" S, Derived;
    Path "http.request.uri.path" S, Request("path");
    Extension "http.request.uri.path.extension" S, Derived;
    Query "http.request.uri.query" S, Request("query");
    Args "http.request.uri.args" M, Derived;
    ArgNames "http.request.uri.args.names" A, Derived;
    ArgValues "http.request.uri.args.values" A, Derived;
    RawFullUri "raw.http.request.full_uri" S, Request("rawUrl()");
    RawUri "raw.http.request.uri" S, Derived;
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
    Body "http.request.body.raw" S, Request("bodyBytes()");
    BodySize "http.request.body.size" I, Request("bodySize()");
    BodyTruncated "http.request.body.truncated" B, Request("bodyTruncated()");
    BodyInspected "http.request.body.inspected" B, Request("bodyInspected()");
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
    ScoreClass "cf.waf.score.class" S, Derived;
    Status "http.response.code" I, Response("status()");
    ResponseHeaders "http.response.headers" M, Response("responseHeaderList()");
    ResponseHeaderNames "http.response.headers.names" A, Derived;
    ResponseHeaderValues "http.response.headers.values" A, Derived;
    MediaType "http.response.content_type.media_type" S, Response("mediaType()");
    CertIssuerDn "cf.tls_client_auth.cert_issuer_dn" S, Network("tlsClientAuth.certIssuerDN");
    CertIssuerDnLegacy "cf.tls_client_auth.cert_issuer_dn_legacy" S, Network("tlsClientAuth.certIssuerDNLegacy");
    CertIssuerDnRfc2253 "cf.tls_client_auth.cert_issuer_dn_rfc2253" S, Network("tlsClientAuth.certIssuerDNRFC2253");
    CertIssuerSerial "cf.tls_client_auth.cert_issuer_serial" S, Network("tlsClientAuth.certIssuerSerial");
    CertIssuerSki "cf.tls_client_auth.cert_issuer_ski" S, Network("tlsClientAuth.certIssuerSKI");
    CertSubjectDn "cf.tls_client_auth.cert_subject_dn" S, Network("tlsClientAuth.certSubjectDN");
    CertSubjectDnLegacy "cf.tls_client_auth.cert_subject_dn_legacy" S, Network("tlsClientAuth.certSubjectDNLegacy");
    CertSubjectDnRfc2253 "cf.tls_client_auth.cert_subject_dn_rfc2253" S, Network("tlsClientAuth.certSubjectDNRFC2253");
    CertSerial "cf.tls_client_auth.cert_serial" S, Network("tlsClientAuth.certSerial");
    CertSki "cf.tls_client_auth.cert_ski" S, Network("tlsClientAuth.certSKI");
    CertFingerprintSha1 "cf.tls_client_auth.cert_fingerprint_sha1" S, Network("tlsClientAuth.certFingerprintSHA1");
    CertFingerprintSha256 "cf.tls_client_auth.cert_fingerprint_sha256" S, Network("tlsClientAuth.certFingerprintSHA256");
    CertNotBefore "cf.tls_client_auth.cert_not_before" S, Network("tlsClientAuth.certNotBefore");
    CertNotAfter "cf.tls_client_auth.cert_not_after" S, Network("tlsClientAuth.certNotAfter");
    CertRfc9440 "cf.tls_client_auth.cert_rfc9440" S, Network("tlsClientAuth.certRFC9440");
    CertChainRfc9440 "cf.tls_client_auth.cert_chain_rfc9440" S, Network("tlsClientAuth.certChainRFC9440");
    CertRfc9440TooLarge "cf.tls_client_auth.cert_rfc9440_too_large" B, Network("tlsClientAuth.certRFC9440TooLarge");
    CertChainRfc9440TooLarge "cf.tls_client_auth.cert_chain_rfc9440_too_large" B, Network("tlsClientAuth.certChainRFC9440TooLarge");
    TlsCiphersSha1 "cf.tls_ciphers_sha1" S, Network("tlsClientCiphersSha1");
    TlsClientExtensionsSha1 "cf.tls_client_extensions_sha1" S, Network("tlsClientExtensionsSha1");
    TlsClientExtensionsSha1Le "cf.tls_client_extensions_sha1_le" S, Network("tlsClientExtensionsSha1Le");
    TlsClientHelloLength "cf.tls_client_hello_length" I, Network("tlsClientHelloLength");
    TlsClientRandom "cf.tls_client_random" S, Network("tlsClientRandom");
    ClientTcpRttMsec "cf.timings.client_tcp_rtt_msec" I, Network("clientTcpRtt");
    ClientQuicRttMsec "cf.timings.client_quic_rtt_msec" I, Network("clientQuicRtt");
    EdgeL4DeliveryRate "cf.edge.l4.delivery_rate" I, Network("edgeL4.deliveryRate");
    EdgeClientTcp "cf.edge.client_tcp" B, Network("isTcp()");
    HostnameMetadata "cf.hostname.metadata" S, Network("hostMetadata()");
    ColoName "cf.colo.name" S, Network("colo");
    JsDetected "cf.bot_management.js_detection.passed" B, Bots("jsDetection.passed");
    SignedAgent "cf.bot_management.signed_agent" B, Bots("signedAgent");
    ApiAuthIdPresent "cf.api_gateway.auth_id_present" B, Absent;
    ApiFallthroughDetected "cf.api_gateway.fallthrough_detected" B, Absent;
    ApiRequestViolatesSchema "cf.api_gateway.request_violates_schema" B, Absent;
    FailedDetections "cf.appsec.request.failed_detections" A, Absent;
    BotTags "cf.bot_management.tags" A, Absent;
    ColoId "cf.colo.id" I, Absent;
    ColoRegion "cf.colo.region" S, Absent;
    EdgeServerIp "cf.edge.server_ip" Type::IP, Absent;
    EdgeClientPort "cf.edge.client_port" I, Absent;
    FraudEmailRisk "cf.fraud.email_risk" S, Absent;
    FraudDisposableDomain "cf.fraud_detection.disposable_domain" B, Absent;
    FraudDisposableEmail "cf.fraud_detection.disposable_email" B, Absent;
    PromptDetected "cf.llm.prompt.detected" B, Absent;
    PromptPiiDetected "cf.llm.prompt.pii_detected" B, Absent;
    PromptUnsafeTopicDetected "cf.llm.prompt.unsafe_topic_detected" B, Absent;
    PromptInjectionScore "cf.llm.prompt.injection_score" I, Absent;
    PromptTokenCount "cf.llm.prompt.token_count" I, Absent;
    PromptPiiCategories "cf.llm.prompt.pii_categories" A, Absent;
    PromptUnsafeTopicCategories "cf.llm.prompt.unsafe_topic_categories" A, Absent;
    PromptCustomTopicCategories "cf.llm.prompt.custom_topic_categories" I.map(), Absent;
    MetalId "cf.metal.id" S, Absent;
    Response1xxxCode "cf.response.1xxx_code" I, Absent;
    ResponseErrorType "cf.response.error_type" S, Absent;
    LearnedViolated "cf.schema_validation.learned.violated" B, Absent;
    LearnedBody "cf.schema_validation.learned.body.violated_parameters" A, Absent;
    LearnedCookies "cf.schema_validation.learned.cookies.violated_parameters" A, Absent;
    LearnedHeaders "cf.schema_validation.learned.headers.violated_parameters" A, Absent;
    LearnedPath "cf.schema_validation.learned.path.violated_parameters" A, Absent;
    LearnedQuery "cf.schema_validation.learned.query.violated_parameters" A, Absent;
    LearnedUndeclared "cf.schema_validation.learned.query.undeclared_parameters" A, Absent;
    UploadedViolated "cf.schema_validation.uploaded.violated" B, Absent;
    UploadedBody "cf.schema_validation.uploaded.body.violated_parameters" A, Absent;
    UploadedCookies "cf.schema_validation.uploaded.cookies.violated_parameters" A, Absent;
    UploadedHeaders "cf.schema_validation.uploaded.headers.violated_parameters" A, Absent;
    UploadedPath "cf.schema_validation.uploaded.path.violated_parameters" A, Absent;
    UploadedQuery "cf.schema_validation.uploaded.query.violated_parameters" A, Absent;
    UploadedUndeclared "cf.schema_validation.uploaded.query.undeclared_parameters" A, Absent;
    SequenceCurrentOp "cf.sequence.current_op" S, Absent;
    SequencePreviousOps "cf.sequence.previous_ops" A, Absent;
    SequenceMsecSinceOp "cf.sequence.msec_since_op" I.map(), Absent;
    EdgeMsec "cf.timings.edge_msec" I, Absent;
    OriginTtfbMsec "cf.timings.origin_ttfb_msec" I, Absent;
    WorkerMsec "cf.timings.worker_msec" I, Absent;
    AuthDetected "cf.waf.auth_detected" B, Absent;
    ScanHasFailed "cf.waf.content_scan.has_failed" B, Absent;
    ScanHasMaliciousObj "cf.waf.content_scan.has_malicious_obj" B, Absent;
    ScanHasObj "cf.waf.content_scan.has_obj" B, Absent;
    ScanTruncated "cf.waf.content_scan.truncated" B, Absent;
    ScanNumMaliciousObj "cf.waf.content_scan.num_malicious_obj" I, Absent;
    ScanNumObj "cf.waf.content_scan.num_obj" I, Absent;
    ScanObjResults "cf.waf.content_scan.obj_results" A, Absent;
    ScanObjTypes "cf.waf.content_scan.obj_types" A, Absent;
    ScanObjSizes "cf.waf.content_scan.obj_sizes" I.array(), Absent;
    PasswordLeaked "cf.waf.credential_check.password_leaked" B, Absent;
    UsernameLeaked "cf.waf.credential_check.username_leaked" B, Absent;
    UsernameAndPasswordLeaked "cf.waf.credential_check.username_and_password_leaked" B, Absent;
    UsernamePasswordSimilar "cf.waf.credential_check.username_password_similar" B, Absent;
    SignatureCategories "cf.waf.signature.request.categories" A, Absent;
    SignatureConfidence "cf.waf.signature.request.confidence" A, Absent;
    SignatureRefs "cf.waf.signature.request.refs" A, Absent;
    AssetLabels "cf.web_asset.labels" A, Absent;
    ZoneName "cf.zone.name" S, Absent;
    ZonePlan "cf.zone.plan" S, Absent;
    JwtAud "http.request.jwt.claims.aud" M, Absent;
    JwtAudNames "http.request.jwt.claims.aud.names" A, Absent;
    JwtAudValues "http.request.jwt.claims.aud.values" A, Absent;
    JwtIss "http.request.jwt.claims.iss" M, Absent;
    JwtIssNames "http.request.jwt.claims.iss.names" A, Absent;
    JwtIssValues "http.request.jwt.claims.iss.values" A, Absent;
    JwtJti "http.request.jwt.claims.jti" M, Absent;
    JwtJtiNames "http.request.jwt.claims.jti.names" A, Absent;
    JwtJtiValues "http.request.jwt.claims.jti.values" A, Absent;
    JwtSub "http.request.jwt.claims.sub" M, Absent;
    JwtSubNames "http.request.jwt.claims.sub.names" A, Absent;
    JwtSubValues "http.request.jwt.claims.sub.values" A, Absent;
    JwtIatSec "http.request.jwt.claims.iat.sec" I.array().map(), Absent;
    JwtIatSecNames "http.request.jwt.claims.iat.sec.names" A, Absent;
    JwtIatSecValues "http.request.jwt.claims.iat.sec.values" I.array(), Absent;
    JwtNbfSec "http.request.jwt.claims.nbf.sec" I.array().map(), Absent;
    JwtNbfSecNames "http.request.jwt.claims.nbf.sec.names" A, Absent;
    JwtNbfSecValues "http.request.jwt.claims.nbf.sec.values" I.array(), Absent;
    JwtPresent "http.request.jwt.present" B.map(), Absent;
    JwtValid "http.request.jwt.valid" B.map(), Absent;
    Subdivision2IsoCode "ip.src.subdivision_2_iso_code" S, Absent;
}

/// Older spellings, which are still the commoner ones, and raw fields that nothing here changes.
const ALIASES: &[(&str, Field)] = &[
    ("ip.geoip.asnum", Field::Asn),
    ("ip.geoip.country", Field::Country),
    ("ip.geoip.continent", Field::Continent),
    ("ip.geoip.subdivision_1_iso_code", Field::Subdivision),
    ("ip.geoip.is_in_european_union", Field::InEurope),
    ("ip.geoip.subdivision_2_iso_code", Field::Subdivision2IsoCode),
    ("cf.tls_client_ciphers_sha1", Field::TlsCiphersSha1),
    ("raw.http.request.headers", Field::Headers),
    ("raw.http.request.headers.names", Field::HeaderNames),
    ("raw.http.request.headers.values", Field::HeaderValues),
    ("raw.http.response.headers", Field::ResponseHeaders),
    ("raw.http.response.headers.names", Field::ResponseHeaderNames),
    ("raw.http.response.headers.values", Field::ResponseHeaderValues),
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
pub struct FieldSet([u64; Field::COUNT.div_ceil(64)]);

impl FieldSet {
    pub fn insert(&mut self, field: Field) {
        self.0[field as usize / 64] |= 1 << (field as usize % 64);
    }

    #[must_use]
    pub fn contains(self, field: Field) -> bool {
        self.0[field as usize / 64] >> (field as usize % 64) & 1 == 1
    }

    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    pub fn iter(self) -> impl Iterator<Item = Field> {
        Field::all().filter(move |&field| self.contains(field))
    }
}

impl FromIterator<Field> for FieldSet {
    fn from_iter<Fields: IntoIterator<Item = Field>>(fields: Fields) -> Self {
        let mut set = Self::default();
        fields.into_iter().for_each(|field| set.insert(field));
        set
    }
}
