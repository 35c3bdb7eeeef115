//! Doing a piece of work once, however many ask for it at the same time.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::OnceCell;

/// Locks data that stays valid even if another holder panicked.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceCell<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub async fn get(&self, key: K, work: impl Future<Output = V>) -> V {
        let cell = lock(&self.0).entry(key).or_default().clone();
        cell.get_or_init(|| work).await.clone()
    }

    pub fn forget(&self, key: &K) {
        lock(&self.0).remove(key);
    }

    pub fn finished(&self) -> Vec<V> {
        lock(&self.0).values().filter_map(|cell| cell.get().cloned()).collect()
    }
}
