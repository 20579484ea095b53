import type { ReactNode } from 'react'
import type { ConversationSummary, SearchHit } from '../../../protocol/api/views'
import { COMMANDS } from '../../../protocol/desktop'
import { oneLine } from '../../../protocol/text'
import { folderName } from '../../client/engine'
import { SECTION_TITLES } from '../../pages/settings/sections'
import { COMMAND_NAMES, runCommand, shortcutOf } from '../../state/actions'
import { navigate, type SettingsSection } from '../../state/navigation'
import { Age } from '../../ui/age'

export interface Result {
  id: string
  title: string
  note?: ReactNode
  snippet?: string
  choose(): void
}

export interface ResultGroup {
  title: string
  items: Result[]
}

const CONVERSATIONS_SHOWN = 5

const COMMAND_RESULTS: Result[] = [
  ...COMMAND_NAMES.filter((name) => name !== 'search').map((name) => ({
    id: name,
    title: COMMANDS[name].title,
    note: shortcutOf(name),
    choose: () => runCommand(name),
  })),
  ...Object.entries(SECTION_TITLES).map(([section, title]) => ({
    id: section,
    title: `Settings › ${title}`,
    choose: () => navigate.toSettings(section as SettingsSection),
  })),
]

function conversationResult({ key, label, project }: ConversationSummary): Result {
  return { id: key, title: label, note: folderName(project), choose: () => navigate.toConversation(key) }
}

function hitResult({ run, label, conversation, title, message, at, snippet }: SearchHit): Result {
  return {
    id: `${run}#${message}`,
    title: run === conversation ? title : `${title} › ${label}`,
    note: <Age at={at} />,
    snippet: oneLine(snippet, 300),
    choose: () => navigate.toRun(conversation, run, message),
  }
}

/** What the palette lists for these lower-case words. Groups with nothing in them are left out. */
export function resultGroups(words: string[], conversations: ConversationSummary[], hits: SearchHit[]): ResultGroup[] {
  const matches = ({ title }: Result) => words.every((word) => title.toLowerCase().includes(word))
  const named = conversations.map(conversationResult).filter(matches).slice(0, CONVERSATIONS_SHOWN)
  return [
    { title: words.length > 0 ? 'Conversations' : 'Recent', items: named },
    { title: 'Commands', items: COMMAND_RESULTS.filter(matches) },
    { title: 'In the text', items: hits.map(hitResult) },
  ].filter(({ items }) => items.length > 0)
}
