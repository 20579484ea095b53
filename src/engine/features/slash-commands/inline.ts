import { messageOf } from '../../../protocol/errors'
import type { ToolResult } from '../../../protocol/messages'
import { clip } from '../../../system/clip'
import { perform } from '../../runtime/calls'
import type { Feature } from '../../runtime/features'
import { resultLimit } from '../../runtime/history'
import { escapeTags } from '../../runtime/notices'
import { absolutePath, type Call, type Requester } from '../../runtime/tool'
import { inlineCommand } from './template'

/** Puts the output of a slash command's inline commands in their places, and the files that it names after it. */
export const inlineContent: Feature = {
  async prepareMessage({ session, id }, message) {
    const { commands = [], files = [] } = message.pending ?? {}
    let [done, rest] = ['', message.text]
    for (const [index, command] of commands.entries()) {
      const { text, isError } = await useTool({ session, id: `${id}:bash-${index}` }, 'bash', { command })
      const [before, ...after] = rest.split(inlineCommand(command))
      done += before + (isError ? `[${command}: ${text}]` : text.replace(/\s*\[Exit code 0\]$/, ''))
      rest = after.join(inlineCommand(command))
    }
    const query = {
      paths: files.map((file) => absolutePath(session, file)),
      globs: [],
      toolchains: false,
      sandbox: false,
    }
    const facts = files.length ? (await session.policy().lookUp(query)).paths : []
    const images = [...(message.images ?? [])]
    for (const [index, path] of files.entries()) {
      // Else it is no file, but perhaps an agent or a package.
      if (!facts[index]?.exists) continue
      const result = await useTool({ session, id: `${id}:file-${index}` }, facts[index].isFolder ? 'ls' : 'read', {
        path,
      })
      rest += `\n\n@${path}:\n${result.text}`
      images.push(...(result.images ?? []))
    }
    return { ...message, text: done + rest, images: images.length ? images : undefined }
  },
}

/** As if the model had made the call, so that rules, the mode, the sandbox and hooks all apply. */
async function useTool({ session, id }: Requester, name: string, input: Call['input']): Promise<ToolResult> {
  const { store, config, key, calls } = session
  const call: Call = { type: 'call', id, name, input, session, earlier: [] }
  calls.set(id, call)
  const answered = await perform(call)
    .catch((error): ToolResult => {
      session.signal.throwIfAborted()
      return { text: messageOf(error), isError: true }
    })
    .finally(() => calls.delete(id))
  const result = await store.write((tx) => {
    tx.requests.withdrawAll(key, id)
    return typeof answered === 'function' ? answered(tx) : answered
  })
  const text = config.redact(call.secrets ? config.redactUnapproved(result.text, call.secrets) : result.text)
  return { ...result, text: escapeTags(clip(text, resultLimit(session.run()))) }
}
