// Tells the redaction mark as a run's own word, as in a logger that masks passwords, from a copy of what hid a secret.
import { Refusal } from '../../../protocol/errors'
import type { Message } from '../../../protocol/messages'
import { REDACTED } from '../../../protocol/text'
import { REDACTION_NOTICE } from '../../runtime/redaction'
import type { Session } from '../../runtime/session'

/** Where only a secret's value would stand: after its name, or as the password of an address. */
const AS_A_VALUE = /(key|token|secret|pass|pw|auth|credential)\w*["']?\s*[=:]\s*["']?\[redacted]|\[redacted]@/i
/** Code that puts the word in the place of something else. */
const MASKING = /\? (["'`])\[redacted]\1 : [a-z_]|\.(replace|replaceAll|sub|gsub)\(.{1,200}, ?(["'`])\[redacted]\3/gi

/** Whether no mark in this text can stand for a secret. */
export function areOwnMarks(session: Session, text: string): boolean {
  if (!text.includes(REDACTED) || AS_A_VALUE.test(text)) return false
  const shown = marksShown(session)
  const isNew = (code: string) => !shown.some((seen) => seen.includes(JSON.stringify(code).slice(1, -1)))
  return shown.length === 0 || !text.replace(MASKING, (code) => (isNew(code) ? '' : code)).includes(REDACTED)
}

/** What a command writes cannot be seen beforehand, so a line with a mark that may hide a secret may only look. */
export async function assertNoMarkInCommand(session: Session, command: string): Promise<void> {
  const text = command.replace(/\\+\[redacted\\*]|\[redacted\\+]/g, REDACTED)
  if (!text.includes(REDACTED) || areOwnMarks(session, text)) return
  const [{ readLine }, { inspect }] = await Promise.all([
    import('../../policy/shell/line'),
    import('../../policy/shell/inspection'),
  ])
  const { commands, redirects, unknowns } = readLine(command, session.config.userHome)
  if (!unknowns.length && commands.every(inspect) && redirects.every(({ kind }) => kind === 'read')) return
  throw new Refusal(
    `Not run: ${REDACTED} stands for a secret that you cannot see, and must not get into a file. Use edit on the text around a secret. For a marker of your own, choose another spelling.`,
  )
}

/** As JSON, all that ever brought the run a mark: its prompt, results, its task, reports, and summaries of them. */
function marksShown(session: Session): string[] {
  const { messages } = session.store
  const received = (message: Message) => {
    if (message.role === 'assistant') return []
    if (message.role === 'epoch') return [message, messages.prompt(message.prompt).system]
    if (message.role !== 'result') return [message]
    // Without the notice, it is the file itself that holds the word.
    const isVerbatim = ['read', 'grep'].includes(message.tool) && !message.text.includes(REDACTION_NOTICE)
    return isVerbatim ? [] : [message.text]
  }
  return messages
    .between(0, session.run().head)
    .flatMap(({ message }) => received(message).map((part) => JSON.stringify(part)))
    .filter((text) => text.includes(REDACTED))
}
