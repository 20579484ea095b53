import { BUILT_IN_TOOLS } from '../config/agents/tool-choice'
import type { Config } from '../config/config'
import type { Call } from './tool'

export const REDACTION_NOTICE = '[Secrets in this result were redacted.'
const howToSee = (tool: string) =>
  `If you need the real text, ${tool === 'bash' ? 'run it with unsandboxed' : 'read the file with unredacted'}: true, which asks the person.`

/** Clears a call's text of keys, and of all secrets unless it was approved. The `notice` says so, if anything went. */
export function redactResult(config: Config, { name, secrets }: Pick<Call, 'name' | 'secrets'>, given: string) {
  const keyless = config.redact(given)
  const text = secrets ? config.redact(config.redactUnapproved(given, secrets)) : keyless
  const advice = text === keyless ? 'Provider keys are never shown.' : howToSee(name)
  // A server's result may be JSON, which a line after it would spoil.
  return { text, notice: text === given || !BUILT_IN_TOOLS.includes(name) ? '' : `\n\n${REDACTION_NOTICE} ${advice}]` }
}
