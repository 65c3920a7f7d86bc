-- Run once by psql, as a superuser, on a new server. One role owns the tables and another runs the
-- application, so that the application cannot switch off the audit triggers.
\set ON_ERROR_STOP on
\getenv owner_password QMS_OWNER_PASSWORD
\getenv app_password QMS_APP_PASSWORD

CREATE ROLE qms_owner LOGIN PASSWORD :'owner_password';
CREATE ROLE qms_app LOGIN PASSWORD :'app_password';
CREATE DATABASE qms OWNER qms_owner TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C.UTF-8';
