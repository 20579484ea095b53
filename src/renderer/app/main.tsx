import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { App } from './app'
import { listenForShortcuts } from '../state/commands'
import { followIntents } from './intents'
import { followOverview } from '../state/overview'

const root = document.getElementById('root')
if (!root) throw new Error('The page has no root element.')

followOverview()
listenForShortcuts()
// The first frame already shows the folder that the app was started on.
await followIntents()

createRoot(root).render(
  <StrictMode>
    <App />
  </StrictMode>,
)
