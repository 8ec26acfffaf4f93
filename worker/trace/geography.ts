// What Cloudflare would say of a visitor, given only the country.

const EUROPEAN_UNION = "AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IT LT LU LV MT NL PL PT RO SE SI SK";

/** ISO 3166 codes. A country that spans two continents is given one; Tor has its own. */
const CONTINENTS = {
  AF: `AO BF BI BJ BW CD CF CG CI CM CV DJ DZ EG EH ER ET GA GH GM GN GQ GW KE KM LR LS LY MA MG ML MR MU MW
    MZ NA NE NG RE RW SC SD SH SL SN SO SS ST SZ TD TG TN TZ UG YT ZA ZM ZW`,
  AN: "AQ BV GS HM TF",
  AS: `AE AF AM AZ BD BH BN BT CC CN GE HK ID IL IN IO IQ IR JO JP KG KH KP KR KW KZ LA LB LK MM MN MO MV MY
    NP OM PH PK PS QA SA SG SY TH TJ TM TR TW UZ VN YE`,
  EU: `${EUROPEAN_UNION} AD AL AX BA BY CH FO GB GG GI IM IS JE LI MC MD ME MK NO RS RU SJ SM UA VA XK`,
  NA: `AG AI AW BB BL BM BQ BS BZ CA CR CU CW DM DO GD GL GP GT HN HT JM KN KY LC MF MQ MS MX NI PA PM PR SV
    SX TC TT US VC VG VI`,
  OC: "AS AU CK CX FJ FM GU KI MH MP NC NF NR NU NZ PF PG PN PW SB TK TL TO TV UM VU WF WS",
  SA: "AR BO BR CL CO EC FK GF GY PE PY SR UY VE",
  T1: "T1",
};

const PLACES = new Map(
  Object.entries(CONTINENTS).flatMap(([continent, countries]) =>
    countries.split(/\s+/).map((country) => {
      const isEUCountry = EUROPEAN_UNION.includes(country) ? "1" : undefined;
      return [country, { country, continent, isEUCountry }] as const;
    }),
  ),
);

/** In the shape of `request.cf`. */
export function placeOf(code: string | undefined): {
  country?: string;
  continent?: string;
  isEUCountry?: "1";
} {
  const country = code?.toUpperCase();
  return PLACES.get(country ?? "") ?? { country };
}
