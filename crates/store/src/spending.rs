//! Model calls and budgets.
