import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Status } from "../../worker/endpoints/status-wire.ts";

export const StatusContext = createContext<Status | undefined>(undefined);

export function useStatus(): Status {
  const status = useContext(StatusContext);
  if (!status) throw new Error("A view was shown before the status had loaded.");
  return status;
}
