import { isRecord } from '../../../system/documents'
import { toolName } from '../rules/tool-names'
import { asSwitch, itemsOf } from './fields'
import { actionOf } from './rules'

/** What a `tools` value says, whichever shape it was written in. */
interface SortedTools {
  /** Lists of names. Empty if it gives none, and so starts from the default tools. */
  lists: unknown[]
  switches: Record<string, unknown>
  denied: unknown[]
}

const DENYING = /^(?:den[iy]|disallow|disable|forbid|restrict|exclude|block|prohibit|never|not?[-_ ])/i

/** Reads lists, switches, groups such as `{required: [Read], denied: [Bash]}`, and names with a remark each. */
export function sortTools(written: unknown): SortedTools {
  const sorted: SortedTools = { lists: [], switches: {}, denied: [] }
  if (isRecord(written)) sortMap(written, sorted)
  else {
    const items = [written].flat()
    sorted.denied = items.filter(isSwitchedOff)
    const listed = items.filter((item) => !isSwitchedOff(item))
    if (listed.length || !items.length) sorted.lists.push(listed)
  }
  return sorted
}

function sortMap(map: Record<string, unknown>, sorted: SortedTools): void {
  const hasSwitches = Object.values(map).some(actionOf)
  for (const [key, value] of Object.entries(map)) {
    if (actionOf(value)) sorted.switches[key] = value
    else if (toolName(key)) {
      const isRemark = !hasSwitches && (value === null || (typeof value === 'string' && value.includes(' ')))
      if (isRemark) sorted.lists.push(key)
      else sorted.switches[key] = false
    } else if (DENYING.test(key)) sorted.denied.push(...(isRecord(value) ? Object.keys(value) : [value].flat()))
    else if (isRecord(value)) sortMap(value, sorted)
    else if (!hasSwitches || itemsOf(value).some(toolName)) sorted.lists.push(value ?? key)
  }
}

/** As in `- bash: false`, or `- name: Bash` with `enabled: false`. */
function isSwitchedOff(item: unknown): boolean {
  return isRecord(item) && (asSwitch(item.enabled) === false || actionOf(Object.values(item)[0]) === 'deny')
}
