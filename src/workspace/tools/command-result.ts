import type { ResultDetails, ToolResult } from '../../protocol/messages'
import type { Command } from '../commands/command'
import { withNotes } from './tool'

export function endResult(command: Command): ToolResult {
  const { exitCode } = command
  const isError = exitCode !== 0
  return {
    ...resultOf(command, { exitCode, summary: `exit ${exitCode}` }, `Exit code ${exitCode}`, killedNote(command)),
    isError,
  }
}

export function resultOf(
  command: Command,
  details: ResultDetails,
  ...notes: (string | false | undefined)[]
): ToolResult {
  notes.push(...command.sandboxNotes(!!details.exitCode))
  const { text, styled, long } = command.output.take()
  if (long) return { text: withNotes('', ...notes), longOutput: long, details }
  return {
    text: withNotes(text.trimEnd() || '(no output)', ...notes),
    details: { ...details, styled: styled && withNotes(styled.trimEnd(), ...notes) },
  }
}

function killedNote({ leftRunning }: Command): string | false {
  const names = [...new Set(leftRunning)].slice(0, 5).map((name) => `\`${name}\``)
  return (
    names.length > 0 &&
    `Killed when the command ended, as it was still running: ${names.join(', ')}. To keep a program running, start it with \`background\`, and without \`&\` or \`nohup\`.`
  )
}
