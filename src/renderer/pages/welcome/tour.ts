import { TOUR } from '../../../protocol/models'
import { engine } from '../../client/client'
import { openFolder } from '../../state/commands'
import { navigate, useNavigation } from '../../state/navigation'

/** Starts the scripted tour on the chosen project, asking for a folder first if there is none. */
export async function startTour(): Promise<void> {
  const project = useNavigation.getState().project ?? (await openFolder())
  if (!project) return
  const text = 'Write a reading guide to this project.'
  // The tour shows an approval, which a wider default mode would skip.
  navigate.toConversation(await engine.call('start', { project, text, model: TOUR, mode: 'ask' }))
}
