import { createPrivateKey, X509Certificate } from "node:crypto";
import { messageOf } from "../../worker/util/log.ts";
import { UserError } from "../command.ts";
import { readTextFile } from "../text.ts";

export interface TlsFiles {
  cert: string;
  key: string;
}

export interface Certificate extends TlsFiles {
  /** Unix seconds. */
  expires: number;
  warnings: string[];
}

/** Reads and checks a chain and its key, which may share a file. workerd would take a wrong key, and fail each handshake. */
export function readCertificate(paths: TlsFiles): Certificate {
  const blocks = readTextFile(paths.cert).split("-----BEGIN CERTIFICATE-----").slice(1);
  const chain = blocks.map((block) =>
    parsed(paths.cert, "certificate", () => new X509Certificate(`-----BEGIN CERTIFICATE-----${block}`)),
  );
  const [leaf] = chain;
  if (!leaf) throw new UserError(`${paths.cert}: error: it holds no "BEGIN CERTIFICATE". Give a PEM file.`);
  const keyText = readTextFile(paths.key);
  if (/BEGIN ENCRYPTED|,ENCRYPTED/.test(keyText))
    throw new UserError(`${paths.key}: error: the key has a passphrase. Remove it with \`openssl pkey\`.`);
  if (!keyText.includes("PRIVATE KEY-----"))
    throw new UserError(`${paths.key}: error: it holds no "BEGIN PRIVATE KEY". Give a PEM file.`);
  const key = parsed(paths.key, "key", () => createPrivateKey(keyText));
  if (!leaf.checkPrivateKey(key)) {
    const cause = chain.some((certificate) => certificate.checkPrivateKey(key))
      ? "the site's own certificate must come first, before its issuers'"
      : `it is not the certificate of the key in ${paths.key}`;
    throw new UserError(`${paths.cert}: error: ${cause}.`);
  }
  const expires = leaf.validToDate.getTime();
  return {
    cert: chain.join(""),
    key: String(key.export({ type: "pkcs8", format: "pem" })),
    expires: expires / 1000,
    warnings: expires < Date.now() ? [`${paths.cert}: warning: it expired on ${leaf.validTo}.`] : [],
  };
}

function parsed<Value>(path: string, kind: string, parse: () => Value): Value {
  try {
    return parse();
  } catch (error) {
    throw new UserError(`${path}: error: a ${kind} in it is cut short or damaged (${messageOf(error)}).`);
  }
}
