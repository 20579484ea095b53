import type { IncomingHttpHeaders } from 'node:http'

/** What a provider said went wrong, in a body or in the last event of a stream. */
export interface ProviderError {
  message?: string
  /** Every value that may be an error code, most specific first, since each API keeps it under another key. */
  codes: string[]
  /** An HTTP status given inside the error, as it is when the response began with 200. */
  status?: number
  retryAfterMs?: number
}

interface ErrorFields {
  message?: unknown
  code?: unknown
  type?: unknown
  details?: Detail | Detail[] | null
  /** OpenRouter's message says only that the provider behind it failed. Why is here. */
  metadata?: { raw?: unknown; limit_source?: unknown } | null
  limit_source?: unknown
  /** When a usage limit ends: in seconds from now, or since 1970. */
  resets_in_seconds?: number
  resets_at?: number
}

interface Detail {
  error_code?: unknown
  reason?: unknown
  retryDelay?: unknown
}

interface Envelope extends ErrorFields {
  error?: ErrorFields | string
  response?: { error?: ErrorFields }
}

export function readProviderError(body: string): ProviderError | undefined {
  const lastEvent = body.split('\n').findLast((line) => line.startsWith('data:') && line.includes('"error"'))
  const envelope = parseEnvelope(lastEvent?.slice('data:'.length) ?? body)
  const found = envelope?.error ?? envelope?.response?.error ?? (typeof envelope?.message === 'string' && envelope)
  if (!found) return undefined
  const error: ErrorFields = typeof found === 'string' ? { message: found } : found
  const details = [error.details ?? []].flat()
  const source = error.metadata?.limit_source ?? error.limit_source
  const codes = [source, ...details.flatMap((detail) => [detail?.error_code, detail?.reason]), error.code, error.type]
  return {
    message: [error.message, error.metadata?.raw].filter((part) => typeof part === 'string').join(': ') || undefined,
    codes: codes.filter((code) => typeof code === 'string'),
    status: typeof error.code === 'number' && error.code >= 400 && error.code < 600 ? error.code : undefined,
    retryAfterMs: statedWait(error, details),
  }
}

function statedWait({ message, resets_in_seconds, resets_at }: ErrorFields, details: Detail[]): number | undefined {
  const [, day, time] = /regain access on (\S+) at (\S+) UTC/.exec(String(message)) ?? []
  return (
    milliseconds(Number.parseFloat(String(details.find((detail) => detail?.retryDelay)?.retryDelay)) * 1000) ??
    milliseconds((resets_in_seconds ?? Number.NaN) * 1000) ??
    milliseconds((resets_at ?? Number.NaN) * 1000 - Date.now()) ??
    milliseconds(Date.parse(`${day}T${time}Z`) - Date.now())
  )
}

function parseEnvelope(json: string): Envelope | undefined {
  try {
    // Google wraps some errors in an array.
    return [JSON.parse(json)].flat()[0]
  } catch {
    return undefined
  }
}

/** `retry-after` holds either seconds or a date. */
export function retryAfterMs(headers: IncomingHttpHeaders): number | undefined {
  const value = headers['retry-after']?.trim() || undefined
  return (
    milliseconds(Number(headers['retry-after-ms'])) ??
    milliseconds(Number(value) * 1000) ??
    milliseconds(Date.parse(String(value)) - Date.now())
  )
}

function milliseconds(value: number): number | undefined {
  return Number.isFinite(value) ? Math.max(0, Math.ceil(value)) : undefined
}
