// The options for workerd's own cluster. It does all of the coordination, through the bucket.
import { UserError } from "../command.ts";

export interface Cluster {
  /** Where this instance listens for the others, and where they reach it. */
  address: string;
  bucket: string;
}

const KEY_BYTES = 32;

/** Undefined when neither option is given. Throws a UserError. */
export function clusterOf(address: string | undefined, bucket: string | undefined): Cluster | undefined {
  if (address === undefined && bucket === undefined) return undefined;
  if (address === undefined || bucket === undefined)
    throw new UserError("--cluster-address and --cluster-bucket go together.");
  if (!/^s3:\/\/[^/\s]+(\/\S*)?$/.test(bucket))
    throw new UserError(`--cluster-bucket must be like s3://bucket/prefix, not "${bucket}".`);
  const [, host, port] = /^([\w.-]+|\[[\da-f:.]+\]):(\d+)$/i.exec(address) ?? [];
  if (!host || Number(port) > 65_535 || host === "0.0.0.0" || host === "[::]") {
    throw new UserError(
      `--cluster-address must be a private address and port that the other instances can reach, such as 10.0.0.1:7000, not "${address}".`,
    );
  }
  const { WORKERD_CLUSTER_KEY: key = "", WORKERD_CLUSTER_KEY_FILE: keyFile } = process.env;
  if (!keyFile && Buffer.byteLength(key.trim()) < KEY_BYTES) {
    throw new UserError(
      `A cluster needs WORKERD_CLUSTER_KEY: at least ${KEY_BYTES} bytes, the same for every instance. \`openssl rand -hex 32\` makes one.`,
    );
  }
  return { address, bucket };
}
