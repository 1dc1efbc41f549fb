mod rbac;
