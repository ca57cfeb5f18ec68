import { type Failure, type FailureKind, failureOf } from '../cloud/failure.ts';

interface SdkError extends Error {
  statusCode?: number;
  code?: string;
  /** The only place for the code where the answer has no body. */
  details?: { errorCode?: string };
}

const kinds: Record<string, FailureKind> = {
  ContainerNotFound: 'no-bucket',
  ContainerBeingDeleted: 'no-bucket',
  BlobNotFound: 'no-object',
  BlobAlreadyExists: 'taken',
  Md5Mismatch: 'corrupted',
  // The SDK's own code for an answer that broke off.
  PARSE_ERROR: 'passing',
};

export function codeOf(thrown: unknown): string | undefined {
  const { code, details } = thrown as SdkError;
  return details?.errorCode ?? code;
}

export function explain(thrown: unknown): Failure {
  const { statusCode, name } = thrown as SdkError;
  const code = codeOf(thrown);
  const failure = failureOf(thrown, statusCode, code);
  const brokeOff = name === 'AbortError' && statusCode === undefined;
  return { ...failure, kind: brokeOff ? 'passing' : (kinds[code ?? ''] ?? failure.kind) };
}
