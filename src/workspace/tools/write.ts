import { Refusal } from '../../protocol/errors'
import type { HostToolInput } from '../../protocol/tools'
import { applyChange, type Revision } from '../files/change'
import { restoreEndings } from '../files/line-endings'
import { assertNoStandIns } from '../files/stand-ins'
import type { ToolRequest } from '../interface'
import type { Tool } from './tool'

export const write: Tool<'write'> = (input, { request }) =>
  applyChange(request, writeRevision(input, request), () => true)

export function writeRevision({ content }: HostToolInput<'write'>, request: ToolRequest): Revision {
  return ({ shown, stamp, text }) => {
    if (request.stamp !== undefined && request.stamp !== stamp) {
      throw new Refusal(`${shown} has changed since you last saw it, so nothing was written: read it again first.`)
    }
    assertNoStandIns(shown, text, content)
    return restoreEndings(content, text)
  }
}
